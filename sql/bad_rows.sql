-- The rows of the open files that cannot be read, as they were written; and which values were read.
SELECT part, row, problem, fault, record, COLUMNS('^raw_')::VARCHAR, count(*) OVER () AS total,
    COLUMNS(lambda name: NOT prefix(name, 'raw_')) IS NOT NULL AS 'read_\0'
FROM typed
WHERE problem IS NOT NULL
ORDER BY part, row
LIMIT $limit;
