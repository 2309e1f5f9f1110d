-- Agents sure to have --min-posts however the files overlap: those known before, and those with enough
-- posts in one file, or in files whose times lie apart.
INSERT INTO active
SELECT agent
FROM (
    SELECT agent, posts, coalesce(first > max(last) OVER earlier, true) AS apart
    FROM census
    WINDOW earlier AS (
        PARTITION BY agent ORDER BY first, last ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING
    )
)
GROUP BY agent
HAVING greatest(max(posts), sum(posts) FILTER (apart)) >= getvariable('min_posts')
EXCEPT FROM active;

-- The rest may get there with another log, so each of their posts leaves a trace in the copy.
CREATE OR REPLACE TABLE unsure AS SELECT DISTINCT spelling FROM census ANTI JOIN active USING (agent);
