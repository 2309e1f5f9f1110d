-- Each copied post, with the reason, if any, why it is no part of the study.
CREATE VIEW live_posts AS
SELECT logged_posts.*, CASE
    WHEN replaced THEN 'replaced by a later version of the file'
    WHEN id IN (FROM repeated_posts) THEN 'loaded twice, or edited since'
END AS repeated, excluded.reason AS of_excluded
FROM logged_posts
LEFT JOIN (
    SELECT agent, 'by agents ' || left_out AS reason FROM everyone WHERE left_out IS NOT NULL
) AS excluded USING (agent);

SET VARIABLE has_replies = EXISTS (FROM logged_posts WHERE parent_id IS NOT NULL);

SELECT getvariable('has_replies');
