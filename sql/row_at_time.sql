-- The first row of the open files that has this time.
SELECT min((part, row)) FROM typed WHERE time = $time;
