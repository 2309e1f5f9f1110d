-- How many of a file's first times fit one of $formats, and how many are numbers.
SELECT count(from_instant(try_strptime(value, $formats))), count(try_cast(value AS DOUBLE))
FROM (SELECT as_text(raw_time) AS value FROM raw LIMIT 1000);
