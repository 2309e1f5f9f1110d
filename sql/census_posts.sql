-- Check and count every row of the open post log without reading its text. Rows are grouped as they
-- were written, so that each id, kind and language is cleaned once rather than once a row.
CREATE OR REPLACE TABLE file_census AS
SELECT
    CASE WHEN agent IS NOT NULL AND kind IS NOT NULL AND fault IS NULL THEN timed ELSE 0 END AS good,
    rows - good AS bad,
    set_aside(kind, raw_language) AS set_aside,
    agent, raw_agent::VARCHAR AS spelling, first, last
FROM (
    SELECT *, read_agent(raw_agent) AS agent, read_kind(raw_kind) AS kind
    FROM (
        SELECT raw_agent, raw_kind, raw_language, fault,
            count(*) AS rows, count(time) AS timed, min(time) AS first, max(time) AS last
        FROM typed
        GROUP BY ALL
    )
);

SELECT set_aside, sum(good)::BIGINT AS good, sum(bad)::BIGINT AS bad,
    min(first) FILTER (good > 0) AS first, max(last) FILTER (good > 0) AS last
FROM file_census
GROUP BY set_aside;
