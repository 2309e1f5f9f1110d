-- All copies of each log as one view. The variable named after the log describes its copies, in lists.
CREATE MACRO logged(name) AS TABLE
SELECT *,
    (file_index::BIGINT << 40) + file_row_number AS id,
    file_index::INTEGER + 1 AS copy,
    CASE WHEN getvariable(name).any_replaced
        THEN len(list_filter(getvariable(name).replaced[copy], lambda span: time BETWEEN span[1] AND span[2])) > 0
        ELSE false
    END AS replaced
FROM read_parquet(getvariable(name).paths, hive_partitioning = false);

CREATE VIEW logged_posts AS FROM logged('posts');
CREATE VIEW logged_follows AS FROM logged('follows');
