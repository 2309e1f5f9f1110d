-- What becomes of each event, and how many events each fate has. Those that are kept begin or end a spell.
CREATE VIEW follow_events AS SELECT follower, followee, time, weight, action = 'follow' AS tied, dropped FROM resolved_rows;

-- Where a pair has no unfollow, its first follow says all, and its events need no sorting.
CREATE TABLE pairs AS
SELECT follower, followee, dropped, min(time) AS first, count(*) AS events, bool_and(tied) AS lasting,
    arg_min(weight, (time, -weight)) AS weight
FROM follow_events
GROUP BY follower, followee, dropped;

CREATE TABLE changes AS
-- A follow and an unfollow at one instant leave the tie as it was, in whichever order they came.
WITH instants AS (
    SELECT *, CASE WHEN bool_or(tied) OVER instant <> bool_and(tied) OVER instant
        THEN 'followed and unfollowed at one instant' END AS cancelled
    FROM follow_events SEMI JOIN (FROM pairs WHERE dropped IS NULL AND NOT lasting) USING (follower, followee)
    WHERE dropped IS NULL
    WINDOW instant AS (PARTITION BY follower, followee, time)
)
SELECT follower, followee, time, weight, tied, coalesce(cancelled, CASE
    WHEN tied <> lag(tied, 1, false) OVER (PARTITION BY follower, followee, cancelled ORDER BY time, weight DESC) THEN NULL
    WHEN tied THEN 'repeats of a tie in force'
    ELSE 'unfollows of no tie'
END) AS dropped
FROM instants;

SELECT dropped, sum(events)
FROM (
    SELECT dropped, events FROM pairs WHERE dropped IS NOT NULL
    UNION ALL SELECT NULL, 1 FROM pairs WHERE dropped IS NULL AND lasting
    UNION ALL SELECT 'repeats of a tie in force', events - 1 FROM pairs WHERE dropped IS NULL AND lasting
    UNION ALL SELECT dropped, 1 FROM changes
)
GROUP BY dropped
ORDER BY dropped;
