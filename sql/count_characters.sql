SELECT sum(length(text)) FROM live_posts WHERE wanted AND repeated IS NULL;
