-- The study's copies of each log as one view. A copy may hold several of the user's files, each a `part`;
-- the table `sources` lists those that still count.
CREATE OR REPLACE MACRO logged(name) AS TABLE
SELECT copies.*, source, recency, is_file, from_dump,
    CASE WHEN len(spans) > 0
        THEN len(list_filter(spans, lambda span: time BETWEEN span[1] AND span[2])) > 0
        ELSE false
    END AS replaced
FROM (
    SELECT *, file_index::INTEGER AS copy, (file_index::BIGINT << 40) + file_row_number AS id
    FROM read_parquet(getvariable(name), hive_partitioning = false, union_by_name = true)
) AS copies
JOIN (FROM sources WHERE log = name) AS listed USING (copy, part);

CREATE OR REPLACE VIEW logged_posts AS FROM logged('posts');
CREATE OR REPLACE VIEW logged_follows AS FROM logged('follows');
