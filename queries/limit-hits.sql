-- Rate limits and full contexts, newest first
SELECT at, kind, resets_at, ref, detail
FROM events
WHERE kind IN ('rate_limit', 'context_full')
ORDER BY at DESC, ref
LIMIT 50
