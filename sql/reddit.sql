-- The posts in a block of a Reddit dump's `lines`, and why each other line is `left_out`.
-- A line that does not even hold the `sign` of a wanted subreddit is never parsed.
WITH texts AS (
    SELECT number, try(decode(bytes)) AS line,
        len(getvariable('subreddits')) > 0 AND NOT regexp_matches(line, getvariable('sign'))
            AND suffix(line, '}' || chr(10)) AS is_elsewhere
    FROM lines
),
parsed AS (
    SELECT number, is_elsewhere,
        unnest(CASE WHEN is_elsewhere THEN NULL ELSE coalesce(reddit_fields(line), reddit_fields(mended(line))) END)
    FROM texts
    WHERE line IS NULL OR regexp_matches(line, '^[\s\x00]*[^\s\x00]')
),
judged AS (
    SELECT *, from_unix(created_utc) AS micros, CASE
        WHEN is_elsewhere THEN 'in another subreddit'
        WHEN micros IS NULL OR (title IS NULL AND body IS NULL) THEN 'unreadable'
        WHEN len(getvariable('subreddits')) > 0
            AND NOT coalesce(list_contains(getvariable('subreddits'), lower(subreddit)), false)
            THEN 'in another subreddit'
        WHEN coalesce(author, '') IN ('', '[deleted]') THEN 'deleted author'
        WHEN author = 'AutoModerator' OR suffix(author, '-ModTeam') THEN 'the moderators'' bot'
    END AS left_out
    FROM parsed
)
SELECT number, left_out, lower(subreddit) AS subreddit, author AS agent, make_timestamptz(micros) AS time,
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
