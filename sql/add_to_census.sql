INSERT INTO census
SELECT agent, spelling, sum(good), min(first), max(last)
FROM file_census
WHERE good > 0 AND getvariable('min_posts') > 0
GROUP BY agent, spelling;
