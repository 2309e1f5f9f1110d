SELECT dropped, count(*) FROM resolved_rows WHERE dropped IS NOT NULL GROUP BY dropped;
