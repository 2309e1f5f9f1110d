-- Ties are sorted and compared as numbers, which are in the order of the agents' ids.
CREATE TABLE agent_numbers AS
SELECT agent, (row_number() OVER (ORDER BY agent) - 1)::INTEGER AS number
FROM (
    SELECT agent FROM everyone
    UNION SELECT followee FROM reply_rows
    UNION SELECT unnest([follower, followee]) FROM logged_follows
    WHERE source IN (SELECT source FROM sources WHERE len(spans) > 0)  -- rows that format 1 replaced
)
WHERE agent IS NOT NULL;

CREATE MACRO numbered(rows) AS TABLE
SELECT tie.* REPLACE (one.number AS follower, other.number AS followee)
FROM query_table(rows) AS tie
LEFT JOIN agent_numbers AS one ON one.agent = tie.follower
LEFT JOIN agent_numbers AS other ON other.agent = tie.followee;

SELECT agent FROM agent_numbers ORDER BY number;
