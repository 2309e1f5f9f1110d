-- The follows of pairs that never unfollow, to see whether they are follows at all.
SELECT follower, followee, week_of(time) AS week, time
FROM follow_events SEMI JOIN (FROM pairs WHERE dropped IS NULL AND lasting) USING (follower, followee)
WHERE dropped IS NULL;
