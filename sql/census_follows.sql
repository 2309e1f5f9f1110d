-- Count the rows of a copied follow log, which a time or a week places.
SELECT part, NULL::VARCHAR AS set_aside, count(*) AS rows,
    min(COLUMNS('^(time|week)$')) AS first, max(COLUMNS('^(time|week)$')) AS last, bool_or(is_bad) AS any_bad
FROM read_parquet($path, hive_partitioning = false)
GROUP BY part;
