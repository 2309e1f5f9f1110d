INSERT INTO census
SELECT read_agent(raw_agent), raw_agent::VARCHAR, rows, first, last FROM file_census WHERE by_agent;
