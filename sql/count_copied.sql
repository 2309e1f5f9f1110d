SELECT count(*) FROM read_parquet($path, hive_partitioning = false) WHERE wanted;
