-- A reply is a contact from its author to the author of its parent, whichever load brought either.
CREATE TABLE reply_rows AS
WITH
    posts AS NOT MATERIALIZED (FROM logged_posts ANTI JOIN repeated_posts USING (id) WHERE NOT replaced
        AND $wanted AND getvariable('has_replies')),
    parents AS (
        SELECT post_id AS parent_id, min(agent) AS author, min(agent) <> max(agent) AS is_shared
        FROM posts
        WHERE post_id IS NOT NULL
        GROUP BY post_id
    )
SELECT -1 AS source, agent AS follower, author AS followee, 'follow' AS action, time, CASE
    WHEN author IS NULL THEN 'reply to a missing post or author'
    WHEN is_shared THEN 'reply to an id that posts of several agents have'
    WHEN author = agent THEN 'reply to oneself'
END AS dropped
FROM posts LEFT JOIN parents USING (parent_id)
WHERE parent_id IS NOT NULL AND kind IS DISTINCT FROM 'repost';
