-- Agents who have reached --min-posts over several loads. Posts at different times are different posts.
INSERT INTO active
SELECT agent
FROM read_parquet($copies, hive_partitioning = false) ANTI JOIN active USING (agent)
GROUP BY agent
HAVING count(DISTINCT time) >= $min_posts;
