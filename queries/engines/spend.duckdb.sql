-- Spend by day over a folder that `harness export` wrote. Run it from inside that folder.
-- A request that two machines both hold counts once.
WITH once AS (
  SELECT id, MIN(day) AS day, MAX(total_tokens) AS total_tokens, MAX(cost_usd) AS cost_usd
  FROM read_parquet('requests/*/*/*.parquet', hive_partitioning = true, union_by_name = true)
  GROUP BY id
)
SELECT day, COUNT(*) AS requests, SUM(total_tokens) AS total_tokens, COALESCE(SUM(cost_usd), 0) AS cost_usd
FROM once
GROUP BY day
ORDER BY day
