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
    -- Of the rows with one post_id, a later load's is the edited post.
    latest AS (
        FROM alike
        QUALIFY CASE
            WHEN by_id
                THEN row_number() OVER (PARTITION BY agent, post_id, by_id ORDER BY time, load DESC, text) = 1
            ELSE post_id IS NULL OR load = max(load) OVER (PARTITION BY agent, time, post_id)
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
SELECT min(id) FROM numbered GROUP BY agent, time, text, wanted, occurrence;
