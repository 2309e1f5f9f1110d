-- The posts in a block of a Reddit dump's `lines`, and why each other line is `left_out`.
WITH texts AS (SELECT number, bytes, try(decode(bytes)) AS line FROM lines),
parsed AS (
    SELECT number, bytes, unnest(coalesce(reddit_fields(line), reddit_fields(mended(line))))
    FROM texts
    WHERE line IS NULL OR regexp_matches(line, '^[\s\x00]*[^\s\x00]')
),
judged AS (
    SELECT *, from_unix(created_utc) AS micros, CASE
        WHEN micros IS NULL OR (title IS NULL AND body IS NULL) THEN 'unreadable'
        WHEN len(getvariable('subreddits')) > 0
            AND NOT coalesce(list_contains(getvariable('subreddits'), lower(subreddit)), false)
            THEN 'in another subreddit'
        WHEN coalesce(author, '') IN ('', '[deleted]') THEN 'deleted author'
        WHEN author = 'AutoModerator' OR suffix(author, '-ModTeam') THEN 'the moderators'' bot'
    END AS left_out
    FROM parsed
)
SELECT number, left_out, CASE WHEN left_out = 'unreadable' THEN bytes END AS bytes,
    lower(subreddit) AS subreddit, author AS agent, make_timestamptz(micros) AS time,
    CASE WHEN left_out IS NOT NULL THEN NULL
        WHEN title IS NULL THEN reddit_words(unless_removed(body))
        ELSE nullif(
            concat_ws(chr(10), unescaped(unless_removed(title)), nullif(reddit_words(unless_removed(selftext)), '')), ''
        )
    END AS text,
    CASE WHEN title IS NULL THEN 't1_' ELSE 't3_' END || id AS post_id,
    CASE WHEN title IS NULL THEN 'comment' WHEN crosspost_parent IS NULL THEN 'original' ELSE 'repost' END AS kind,
    CASE WHEN title IS NULL THEN coalesce(parent_id, link_id) END AS parent_id
FROM judged;
