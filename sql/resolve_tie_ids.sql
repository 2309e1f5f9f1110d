-- An unfollow that names only its follow's tie_id gets that follow's followee, from whichever load. A pair may
-- hold several ids at once, and its tie lasts while any of them stands.
CREATE TABLE resolved_rows AS
WITH
    records AS (
        SELECT follower, tie_id, min(followee) AS followed, min(time) FILTER (action = 'follow') AS began,
            min(time) FILTER (action = 'unfollow') AS ended
        FROM tie_rows
        WHERE tie_id IS NOT NULL
        GROUP BY follower, tie_id
    ),
    excluded AS (SELECT agent FROM everyone WHERE left_out IS NOT NULL)
SELECT event.follower, coalesce(followee, followed) AS followee, time, weight, action, coalesce(dropped, CASE
    WHEN followee IS NOT NULL THEN NULL
    WHEN followed IS NULL THEN 'unfollow of a follow from before the logs'
    WHEN followed IN (FROM excluded) THEN 'of agents who were left out'
    WHEN EXISTS (
        FROM records AS other
        WHERE other.follower = event.follower AND other.followed = records.followed AND other.tie_id <> event.tie_id
            AND other.began <= event.time AND coalesce(other.ended > event.time, true)
    ) THEN 'unfollow while another follow of the pair stands'
END) AS dropped
FROM tie_rows AS event LEFT JOIN records USING (follower, tie_id);
