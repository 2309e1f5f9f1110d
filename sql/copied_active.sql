-- Agents who have reached --min-posts over several loads. Posts at different times are different posts.
INSERT INTO active
SELECT agent
FROM logged_posts ANTI JOIN active USING (agent)
WHERE NOT replaced
GROUP BY agent
HAVING count(DISTINCT time) >= $min_posts;
