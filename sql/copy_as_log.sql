COPY (
    SELECT agent, make_timestamptz(time) AS time, text, post_id, parent_id, kind, language
    FROM read_parquet($file, hive_partitioning = false)
    WHERE part = $part AND wanted
) TO $path (FORMAT parquet, USE_TMP_FILE false);
