-- Check and count the rows of the open post log without reading its text. Rows are grouped as they were
-- written, so that each id, kind and language is cleaned once rather than once a row.
CREATE OR REPLACE TABLE file_census AS
SELECT grouping(raw_agent) = 0 AS by_agent, part, raw_agent, raw_kind, raw_language,
    count(*) AS rows, count(*) FILTER (is_sound) AS sound, min(time) AS first, max(time) AS last,
    -- Rows with one post_id are one post, but posts at different times are not. Counting those exactly is
    -- slow, so each time sets one of `slots` bits, and the bits are a count that is never too high.
    CASE WHEN getvariable('slots') = 0 THEN count(*)
        ELSE bit_count(bitstring_agg(
            (hash(time) % getvariable('slots'))::INTEGER, 0, getvariable('slots')::INTEGER
        ))
    END AS sure_posts
FROM (
    SELECT *, CASE WHEN getvariable('min_posts') > 0 THEN part END AS counted_in,
        fault IS NULL AND time IS NOT NULL AND if(post_id IS NULL, is_gap(raw_post_id), true)
            AND if(parent_id IS NULL, is_gap(raw_parent_id), true) AS is_sound
    FROM typed
)
WHERE NOT getvariable('has_rejects') OR problem IS NULL
GROUP BY GROUPING SETS ((counted_in, raw_agent), (part, raw_kind, raw_language));

SELECT
    part, set_aside(read_kind(raw_kind), raw_language) AS set_aside,
    sum(rows)::BIGINT AS rows, min(first) AS first, max(last) AS last,
    bool_or(sound < rows OR read_kind(raw_kind) IS NULL)
        OR EXISTS (FROM file_census WHERE by_agent AND read_agent(raw_agent) IS NULL) AS any_bad,
    list(DISTINCT coalesce(raw_kind::VARCHAR, '')) AS kind_spellings,
    list(DISTINCT coalesce(raw_language::VARCHAR, '')) AS language_spellings
FROM file_census
WHERE NOT by_agent
GROUP BY 1, 2
ORDER BY 1, 2;
