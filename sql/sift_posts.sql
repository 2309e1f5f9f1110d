-- Each post in its author's own words, with the reason it is dropped, if it is; and how many wanted posts
-- each reason has. `own_words` holds the posts whose text was changed.
CREATE VIEW sifted_posts AS
SELECT agent, time, post_id, parent_id, language, wanted, coalesce(own_words.text, live_posts.text) AS text,
    CASE
        WHEN repeated IS NOT NULL THEN repeated
        WHEN time < getvariable('start_time') THEN 'before the start'
        WHEN time >= getvariable('end_time') THEN 'after the end'
    END AS outside,
    outside IS NULL AND of_excluded IS NULL AND kind IS DISTINCT FROM 'repost' AS in_study,
    coalesce(outside, CASE
        WHEN blank THEN 'without text'
        WHEN of_excluded IS NOT NULL THEN of_excluded
        WHEN own_words.text = '' THEN own_words.reason
    END) AS dropped
FROM live_posts LEFT JOIN own_words USING (id);

SELECT dropped, count(*) FROM sifted_posts WHERE wanted GROUP BY dropped ORDER BY dropped;
