-- The wanted posts of the open log; and, without their text, the other posts of agents short of --min-posts.
COPY (
    SELECT agent, time, post_id,
        CASE WHEN wanted THEN text ELSE md5(text) END AS text,
        wanted,
        coalesce(NOT regexp_matches(text, '[^\s\pZ]'), true) AS blank
    FROM (
        SELECT *, set_aside(kind, raw_language) IS NULL AS wanted
        FROM typed
        WHERE set_aside(kind, raw_language) IS NULL
            OR raw_agent IN (SELECT cast_to_type(spelling, (SELECT raw_agent FROM raw LIMIT 0)) FROM unsure)
    )
    WHERE problem IS NULL
) TO $path (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER false);
