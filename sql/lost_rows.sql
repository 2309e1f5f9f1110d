-- The rows of an input's earlier copies that its present ones lack: how many, and the first of them.
WITH
    rows AS (
        SELECT source, time, agent AS who, hash(text) AS content FROM logged_posts WHERE wanted AND NOT replaced
        UNION ALL
        SELECT source, coalesce(time, week), follower, hash(followee, action, weight, end_time, end_week)
        FROM logged_follows
        WHERE NOT replaced
    ),
    lost AS (
        SELECT time, who
        FROM rows
        GROUP BY time, who, content
        HAVING count(*) FILTER (source < $first_present) > count(*) FILTER (source >= $first_present)
    )
SELECT count(*), min((time, who)) FROM lost;
