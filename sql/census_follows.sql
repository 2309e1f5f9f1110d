-- Check and count the rows of the open follow log.
SELECT part, NULL::VARCHAR AS set_aside, count(*) AS rows,
    min(coalesce(time, week)) AS first, max(coalesce(time, week)) AS last, count(problem) > 0 AS any_bad
FROM typed
WHERE NOT getvariable('has_rejects') OR problem IS NULL
GROUP BY part;
