-- The open follow log, with those $columns that it has. Ids are too many for a dictionary to pay.
COPY (
    SELECT part, action, COLUMNS(lambda name: list_contains($columns, name)), problem IS NOT NULL AS is_bad
    FROM typed
    WHERE NOT getvariable('has_rejects') OR problem IS NULL
) TO $path (FORMAT parquet, USE_TMP_FILE false, PRESERVE_ORDER false, DICTIONARY_SIZE_LIMIT 1000);
