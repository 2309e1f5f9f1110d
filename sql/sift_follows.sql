-- Each event with the reason it is dropped, if it is. Those that are kept begin or end a spell.
CREATE TABLE sifted_follows AS
WITH
    excluded AS (SELECT agent FROM everyone WHERE left_out IS NOT NULL),
    events AS MATERIALIZED (
        SELECT follower, followee, time, action = 'follow' AS tied, CASE
            WHEN replaced THEN 'replaced by a later version of the file'
            WHEN time >= getvariable('end_time') THEN 'after the end'
            WHEN follower = followee THEN 'self-ties'
            WHEN follower IN (FROM excluded) OR followee IN (FROM excluded) THEN 'of agents who were left out'
        END AS dropped
        FROM logged_follows
    ),
    -- A follow and an unfollow at one instant leave the tie as it was, in whichever order they came.
    instants AS (
        SELECT *, CASE WHEN bool_or(tied) OVER instant <> bool_and(tied) OVER instant
            THEN 'followed and unfollowed at one instant' END AS cancelled
        FROM events
        WHERE dropped IS NULL
        WINDOW instant AS (PARTITION BY follower, followee, time)
    )
SELECT follower, followee, time, tied, coalesce(cancelled, CASE
    WHEN tied <> lag(tied, 1, false) OVER (PARTITION BY follower, followee, cancelled ORDER BY time) THEN NULL
    WHEN tied THEN 'repeats of a tie in force'
    ELSE 'unfollows of no tie'
END) AS dropped
FROM instants
UNION ALL
SELECT follower, followee, time, tied, dropped FROM events WHERE dropped IS NOT NULL;

SELECT dropped, count(*) FROM sifted_follows GROUP BY dropped ORDER BY dropped;
