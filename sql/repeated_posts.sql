-- Posts that another row stands for. Only rows that share an author and a time need comparing, or, in a
-- platform's dump, an author and an id.
CREATE TABLE repeated_posts AS
WITH
    live AS NOT MATERIALIZED (
        SELECT *,
            from_dump AND post_id IS NOT NULL AS by_id,
            CASE WHEN by_id THEN hash(agent, post_id) ELSE hash(agent, time) END AS slot
        FROM logged_posts
        WHERE NOT replaced
    ),
    alike AS MATERIALIZED (
        FROM live
        WHERE slot IN (SELECT slot FROM live GROUP BY slot HAVING count(*) > 1)
    ),
    versions AS (
        SELECT *, post_id IS NOT NULL AND count(DISTINCT text) OVER (PARTITION BY agent, time, post_id) > 1 AS edited
        FROM alike
    ),
    -- A file that holds nothing but other versions of posts is a list of corrections.
    corrections AS (
        SELECT source
        FROM (SELECT source, count(*) AS edits FROM versions WHERE edited GROUP BY source)
        JOIN (SELECT source, count(*) AS posts FROM live GROUP BY source) USING (source)
        WHERE edits = posts
    ),
    -- Of the rows with one post_id, the edited post is a frame's, or a correction, or the most recent file's.
    latest AS (
        SELECT *, (NOT is_file, is_file AND source IN (FROM corrections), recency) AS standing
        FROM alike
        QUALIFY CASE
            WHEN by_id
                THEN row_number() OVER (PARTITION BY agent, post_id, by_id ORDER BY time, standing DESC, text) = 1
            ELSE post_id IS NULL OR rank() OVER (PARTITION BY agent, time, post_id ORDER BY standing DESC) = 1
        END
    ),
    -- Identical posts count as often as they have different ids, or as one file repeats them.
    numbered AS (
        SELECT *, CASE
            WHEN post_id IS NULL
                THEN row_number() OVER (PARTITION BY agent, time, text, wanted, post_id, source)
            ELSE dense_rank() OVER (PARTITION BY agent, time, text, wanted ORDER BY post_id NULLS LAST)
        END AS occurrence
        FROM latest
    )
SELECT id FROM alike
EXCEPT
SELECT arg_max(id, (post_id IS NOT NULL, standing, id)) FROM numbered GROUP BY agent, time, text, wanted, occurrence;
