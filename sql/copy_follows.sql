COPY (
    SELECT follower, followee, time, action, true AS wanted FROM typed WHERE problem IS NULL
) TO $path (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER false);
