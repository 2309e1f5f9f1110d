-- The wanted posts of the open log, known by how the census found their kind and language spelt; and, with
-- a digest for their text, the other posts of threads and of agents who may be short of --min-posts. Rows
-- are chosen before they are read, since most may be left behind.
COPY (
    WITH chosen AS (
        SELECT *,
            list_contains($kind_spellings::VARCHAR[], coalesce(raw_kind::VARCHAR, ''))
                AND list_contains($language_spellings::VARCHAR[], coalesce(raw_language::VARCHAR, ''))
                AS wanted
        FROM raw
        WHERE wanted OR getvariable('threaded')
            OR raw_agent IN (SELECT cast_to_type(spelling, (SELECT raw_agent FROM raw LIMIT 0)) FROM unsure)
    )
    SELECT part, agent, time, post_id, parent_id, kind, language,
        wanted AND problem IS NULL AS wanted,
        CASE WHEN wanted THEN text ELSE md5(raw_text::VARCHAR) END AS text,
        coalesce(NOT regexp_matches(raw_text::VARCHAR, '^[\s\pZ]*[^\s\pZ]'), true) AS blank
    FROM read_rows('chosen')
    WHERE NOT getvariable('has_rejects') OR problem IS NULL
) TO $path (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER false, DICTIONARY_SIZE_LIMIT 1000);
