-- Check and count every row of the open follow log.
SELECT NULL::VARCHAR AS set_aside, count(*) FILTER (problem IS NULL) AS good, count(problem) AS bad,
    min(time) FILTER (problem IS NULL) AS first, max(time) FILTER (problem IS NULL) AS last
FROM typed;
