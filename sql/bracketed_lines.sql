-- The lines of the open JSON files that have enough brackets to be nested past the variable `deepest`.
CREATE OR REPLACE TABLE bracketed_lines AS
SELECT json::VARCHAR AS line
FROM read_json_objects(
    getvariable('paths'), compression = getvariable('compression'), hive_partitioning = false,
    format = getvariable('json_format')
)
WHERE CASE WHEN strlen(line) > 2 * getvariable('deepest')
    THEN strlen(line) - strlen(replace(replace(line, '[', ''), '{', '')) > getvariable('deepest') END;

FROM bracketed_lines;
