-- The shell commands that fail most often
SELECT family, COUNT(*) AS runs, SUM(CASE WHEN outcome = 'failed' THEN 1 ELSE 0 END) AS failures,
       MAX(CASE WHEN outcome = 'failed' THEN ref END) AS ref
FROM tool_calls
WHERE kind = 'shell'
GROUP BY family
HAVING failures > 0
ORDER BY failures DESC, family
LIMIT 20
