-- The kept posts, document by document. Text breaks ties in time, so row order and ids never matter.
-- In threads, a post whose words do not count stays without them, so that replies keep their parent.
COPY (
    SELECT post_id, agent, make_timestamptz(time) AS time, week_of(time) AS week, parent_id,
        language_tag(language) AS language, words AS text, md5_number_lower(words) AS text_hash
    FROM (SELECT *, CASE WHEN wanted AND dropped IS NULL THEN text END AS words FROM sifted_posts)
    WHERE words IS NOT NULL OR (getvariable('has_replies') AND in_study AND post_id IS NOT NULL)
    ORDER BY week, agent, time, text, post_id
) TO $path (FORMAT parquet, USE_TMP_FILE false, DICTIONARY_SIZE_LIMIT 1000);
