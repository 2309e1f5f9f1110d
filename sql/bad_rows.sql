-- The rows of the open files that cannot be read, as they were written.
SELECT part, row, problem, fault, record, COLUMNS('^raw_')::VARCHAR, count(*) OVER () AS total
FROM typed
WHERE problem IS NOT NULL
ORDER BY part, row
LIMIT $limit;
