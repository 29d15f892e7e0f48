-- The sessions whose context was compacted most often
SELECT session, COUNT(*) AS compactions, MAX(tokens) AS largest_context, MAX(day) AS day
FROM events
WHERE kind = 'compaction'
GROUP BY session
ORDER BY compactions DESC, session
LIMIT 20
