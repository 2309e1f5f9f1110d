-- How the copies of two versions of one file compare over the times that both cover.
WITH
    earlier AS (
        SELECT time FROM read_parquet($earlier, hive_partitioning = false) WHERE wanted AND part = $earlier_part
    ),
    later AS (
        SELECT time FROM read_parquet($later, hive_partitioning = false) WHERE wanted AND part = $later_part
    )
SELECT
    (SELECT count(*) FROM earlier) AS held,
    (SELECT count(*) FROM earlier WHERE time BETWEEN $first AND $last) AS covered,
    (SELECT count(*) FROM (FROM earlier INTERSECT ALL FROM later)) AS shared,
    (SELECT count(*) FROM later WHERE time BETWEEN $first AND $last) AS offered;
