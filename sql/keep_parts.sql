COPY (
    FROM read_parquet($file, hive_partitioning = false) WHERE list_contains($parts::INTEGER[], part)
) TO $path (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER false);
