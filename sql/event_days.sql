-- The days on which something happened. $bounds adds each log's first and last time, wanted or not.
SELECT min(time) AS first, max(time) AS last, count(*) AS events
FROM (
    SELECT time FROM logged_posts WHERE NOT replaced
    UNION ALL SELECT time FROM logged_follows WHERE NOT replaced
    UNION ALL SELECT end_time FROM logged_follows WHERE NOT replaced
    UNION ALL SELECT unnest($bounds::BIGINT[])
)
WHERE time IS NOT NULL
GROUP BY time // 86400000000
ORDER BY first;
