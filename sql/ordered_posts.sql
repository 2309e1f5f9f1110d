-- The kept posts, document by document. Text breaks ties in time, so row order and ids never matter.
SELECT week_of(time) AS week, agent, text
FROM sifted_posts
WHERE dropped IS NULL
ORDER BY week, agent, time, text;
