INSERT INTO census
SELECT read_agent(raw_agent), raw_agent::VARCHAR, sure_posts, first, last FROM file_census WHERE by_agent;
