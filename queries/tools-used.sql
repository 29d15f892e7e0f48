-- Every tool, with how often it is called and how often it fails
SELECT tool, COUNT(*) AS calls, COUNT(DISTINCT session) AS sessions, SUM(CASE WHEN outcome = 'failed' THEN 1 ELSE 0 END) AS failures
FROM tool_calls
GROUP BY tool
ORDER BY calls DESC, tool
