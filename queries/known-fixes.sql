-- Failed commands with what worked right after, newest first
SELECT day, ref, error, worked
FROM remedies
ORDER BY day DESC, ref
LIMIT 50
