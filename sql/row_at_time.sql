SELECT min(row) FROM typed WHERE time = $time;
