-- Each pair's follows and unfollows in turn. Of follows at one instant, the heaviest comes first.
SELECT follower, followee, time, week_of(time) AS week, action = 'follow' AS tied,
    CASE WHEN $weighted THEN weight END AS weight
FROM numbered('resolved_rows')
WHERE dropped IS NULL
ORDER BY follower, followee, time, CASE WHEN $weighted THEN weight END DESC;
