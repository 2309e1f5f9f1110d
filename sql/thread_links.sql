-- Each post's id and parent. Of posts that share an id, the earliest is the one that replies answer.
WITH
    posts AS NOT MATERIALIZED (FROM live_posts WHERE repeated IS NULL),
    later AS (
        SELECT id
        FROM posts
        WHERE post_id IS NOT NULL
            AND hash(post_id) IN (SELECT hash(post_id) FROM posts GROUP BY ALL HAVING count(*) > 1)
        QUALIFY row_number() OVER (PARTITION BY post_id ORDER BY time, agent, text) > 1
    )
SELECT id, parent_id, CASE WHEN post_id IS NULL OR id IN (FROM later) THEN chr(0) || id ELSE post_id END AS post_id
FROM posts;
