-- Where a post has changed twice, the later change stands.
CREATE OR REPLACE TABLE own_words AS
SELECT id, text, reason
FROM read_parquet($files, hive_partitioning = false)
QUALIFY row_number() OVER (PARTITION BY id ORDER BY file_index DESC) = 1;
