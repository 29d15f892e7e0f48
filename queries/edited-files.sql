-- The files that agents change most often
SELECT path, COUNT(*) AS changes, COUNT(DISTINCT session) AS sessions, SUM(lines_added) AS added, SUM(lines_removed) AS removed
FROM file_changes
GROUP BY path
ORDER BY changes DESC, path
LIMIT 20
