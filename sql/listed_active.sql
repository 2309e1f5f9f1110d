-- Agents whom a load has found to have --min-posts.
INSERT INTO active SELECT DISTINCT agent FROM read_parquet($lists, hive_partitioning = false);
