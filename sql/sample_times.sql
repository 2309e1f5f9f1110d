-- How many of a file's first times fit one of $formats, and how many are numbers.
SELECT count(from_instant(try_strptime(value, $formats))), count(try_cast(value AS DOUBLE))
FROM (FROM times LIMIT 1000);
