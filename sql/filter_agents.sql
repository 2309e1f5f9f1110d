-- Everyone named in any table, and why the filters leave them out. `profiles` is the agents table.
CREATE TABLE everyone AS
WITH
    posters AS (
        SELECT agent, count(*) AS posts, bool_or(wanted OR parent_id IS NOT NULL) AS any_wanted
        FROM logged_posts ANTI JOIN repeated_posts USING (id)
        WHERE NOT replaced
        GROUP BY agent
    ),
    named AS (
        SELECT agent FROM posters WHERE any_wanted OR $min_posts > 0
        -- A post that the filters leave out can still be answered, which ties its author.
        UNION SELECT agent FROM logged_posts
        WHERE NOT (wanted OR replaced)
            AND post_id IN (SELECT parent_id FROM logged_posts WHERE parent_id IS NOT NULL AND NOT replaced)
        UNION SELECT agent FROM active
        UNION SELECT follower FROM logged_follows WHERE NOT replaced
        UNION SELECT followee FROM logged_follows WHERE NOT replaced
        UNION SELECT agent FROM profiles
        UNION SELECT agent FROM supplied
    )
SELECT agent, CASE
    WHEN list_contains($placeholders::VARCHAR[], lower(agent)) THEN 'that are placeholders, such as [deleted]'
    WHEN len($languages) > 0 AND NOT coalesce(list_contains($languages, language_tag(language)), false)
        THEN 'in another language, or none'
    WHEN len($genders) > 0
        AND NOT list_contains($genders, CASE WHEN is_gap(gender) THEN 'none' ELSE lower(gender) END)
        THEN 'with another profile gender'
    WHEN coalesce(posts, 0) < $min_posts AND agent NOT IN (FROM active)
        THEN 'with fewer than ' || $min_posts || ' posts'
END AS left_out
FROM named LEFT JOIN posters USING (agent) LEFT JOIN profiles USING (agent)
WHERE agent IS NOT NULL;
