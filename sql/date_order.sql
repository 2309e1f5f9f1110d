-- How many dates read only with the day first, or only with the month first; and one that reads both ways.
WITH readings AS (
    SELECT value, try_strptime(value, $day_first) AS day, try_strptime(value, $month_first) AS month
    FROM times
)
SELECT
    count(*) FILTER (day IS NOT NULL AND month IS NULL),
    count(*) FILTER (day IS NULL AND month IS NOT NULL),
    min(value) FILTER (day <> month)
FROM readings;
