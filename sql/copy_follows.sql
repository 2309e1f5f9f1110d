COPY (
    SELECT part, follower, followee, time, action, tie_id, week, end_week, end_time, weight, true AS wanted
    FROM typed
    WHERE NOT getvariable('has_rejects') OR problem IS NULL
) TO $path (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER false);
