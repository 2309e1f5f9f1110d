-- Kept changes alternate for each pair, so the event after a follow is its unfollow.
SELECT follower, followee, week_of(time) AS week,
    lead(week_of(time)) OVER (PARTITION BY follower, followee ORDER BY time) AS end_week,
    coalesce(weight, 1) AS weight
FROM changes
WHERE dropped IS NULL
QUALIFY tied
UNION ALL
SELECT follower, followee, week_of(first), NULL, coalesce(weight, 1) FROM pairs WHERE dropped IS NULL AND lasting
ORDER BY week, follower, followee;
