-- The texts of each thread with a reply, from the earliest. A reply at its parent's instant follows it.
SELECT thread, id, coalesce(own_words.text, live_posts.text) AS words
FROM live_posts
JOIN thread_places USING (id)
LEFT JOIN own_words USING (id)
WHERE wanted AND NOT blank AND words <> ''
ORDER BY thread, time, depth, agent, words;
