-- Noon on the first day of a numbered week. The variable `shifts` moves each copy's weeks onto the calendar.
CREATE MACRO noon_of(week, source) AS getvariable('start_time') + 43200000000
    + (week - 1 + getvariable('shifts')[source + 1]) * getvariable('period') * 86400000000;

-- Each row that says something about a tie, on the study's calendar, with the reason it is dropped, if it is.
CREATE VIEW tie_rows AS
WITH
    excluded AS (SELECT agent FROM everyone WHERE left_out IS NOT NULL),
    logged AS (
        SELECT source, follower, followee, tie_id, action, weight,
            coalesce(time, noon_of(week, source)) AS time,
            coalesce(end_time, noon_of(end_week, source)) AS end_time,
            CASE WHEN replaced THEN 'replaced by a later version of the file' END AS dropped
        FROM logged_follows
        UNION ALL BY NAME
        FROM reply_rows
    )
SELECT * REPLACE (coalesce(dropped, CASE
    WHEN time >= getvariable('end_time') THEN 'after the end'
    WHEN follower = followee THEN 'self-ties'
    WHEN follower IN (FROM excluded) OR followee IN (FROM excluded) THEN 'of agents who were left out'
    WHEN weight = 0 AND action = 'follow' THEN 'with weight 0'
END) AS dropped)
FROM logged;

SELECT count(*) FILTER (action = 'unfollow'), count(end_time), count(weight), count(tie_id)
FROM tie_rows
WHERE dropped IS NULL AND (action = 'unfollow' OR end_time IS NOT NULL OR weight IS NOT NULL OR tie_id IS NOT NULL);
