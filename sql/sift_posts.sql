-- Each wanted post with the reason it is dropped, if it is; and how many posts each reason has.
CREATE VIEW sifted_posts AS
SELECT agent, time, text, CASE
    WHEN replaced THEN 'replaced by a later version of the file'
    WHEN id IN (FROM repeated_posts) THEN 'loaded twice, or edited since'
    WHEN time < getvariable('start_time') THEN 'before the start'
    WHEN time >= getvariable('end_time') THEN 'after the end'
    WHEN blank THEN 'without text'
    ELSE excluded.reason
END AS dropped
FROM logged_posts
LEFT JOIN (
    SELECT agent, 'by agents ' || left_out AS reason FROM everyone WHERE left_out IS NOT NULL
) AS excluded USING (agent)
WHERE wanted;

SELECT dropped, count(*) FROM sifted_posts GROUP BY dropped ORDER BY dropped;
