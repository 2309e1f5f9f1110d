-- Each post's id and parent. Of posts that share an id, the earliest is the one that replies answer.
SELECT id, parent_id,
    CASE WHEN post_id IS NOT NULL AND row_number() OVER (PARTITION BY post_id ORDER BY time, agent, text) = 1
        THEN post_id ELSE chr(0) || id END AS post_id
FROM live_posts
WHERE repeated IS NULL;
