-- Commits and pull requests that sessions made, newest first
SELECT at, key, ref, detail
FROM events
WHERE kind IN ('commit', 'pull_request_created')
ORDER BY at DESC, ref
LIMIT 50
