-- The tie rows, each once. Equal rows count as often as one file repeats them; of a spell that several
-- files list, the version with an end counts. Unless there are $several files, no row needs comparing.
WITH listed AS (
    SELECT tie.*, recency,
        row_number() OVER (PARTITION BY source, follower, followee, time, dropped ORDER BY end_time, weight) AS occurrence
    FROM numbered('tie_rows') AS tie LEFT JOIN sources USING (source)
)
SELECT follower, followee, time, local_date(time) AS day, week_of(time) AS week,
    CASE WHEN end_time < getvariable('end_time') THEN week_of(end_time) END AS end_week,
    coalesce(weight, 1) AS weight,
    coalesce(dropped, CASE WHEN $several AND row_number() OVER (
        PARTITION BY follower, followee, time, dropped, occurrence ORDER BY end_time NULLS LAST, recency DESC
    ) > 1 THEN 'loaded twice' END) AS dropped
FROM listed
ORDER BY ALL;
