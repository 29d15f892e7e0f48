-- The costliest requests that wrote their context to the cache again
SELECT at, model, cache_write_tokens, cost_usd, ref
FROM requests
WHERE rewrite
ORDER BY cost_usd DESC NULLS LAST, ref
LIMIT 20
