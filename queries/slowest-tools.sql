-- Where the time in tools goes, waits for permission included
SELECT family, COUNT(*) AS calls, SUM(duration_ms) AS total_ms, MEDIAN(duration_ms) AS median_ms, MAX(duration_ms) AS max_ms
FROM tool_calls
WHERE duration_ms IS NOT NULL AND kind NOT IN ('ask', 'plan')
GROUP BY family
ORDER BY total_ms DESC, family
LIMIT 20
