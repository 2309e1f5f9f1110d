-- The posts that may hold something other than their author's words.
SELECT id, text, from_dump
FROM live_posts
WHERE wanted AND repeated IS NULL AND NOT blank AND regexp_matches(text, $signs);
