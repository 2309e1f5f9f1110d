-- The rows of the open file that cannot be read, as they were written.
SELECT row, problem, fault, record, COLUMNS('^raw_')::VARCHAR, count(*) OVER () AS total
FROM typed
WHERE problem IS NOT NULL
ORDER BY row
LIMIT $limit;
