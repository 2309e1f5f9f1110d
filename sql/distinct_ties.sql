-- The tie rows, each once. Equal rows count as often as one file repeats them; of a spell that several
-- files list, the version with an end counts.
CREATE TABLE distinct_ties AS
SELECT * REPLACE (coalesce(dropped, CASE WHEN row_number() OVER (
    PARTITION BY follower, followee, time, dropped, occurrence ORDER BY end_time NULLS LAST, recency DESC
) > 1 THEN 'loaded twice' END) AS dropped)
FROM (
    SELECT tie_rows.*, recency,
        row_number() OVER (PARTITION BY source, follower, followee, time, dropped ORDER BY end_time, weight) AS occurrence
    FROM numbered('tie_rows') AS tie_rows LEFT JOIN sources USING (source)
);

SELECT follower, followee, time, local_date(time) AS day, week_of(time) AS week,
    CASE WHEN end_time < getvariable('end_time') THEN week_of(end_time) END AS end_week,
    coalesce(weight, 1) AS weight, dropped
FROM distinct_ties
ORDER BY ALL;
