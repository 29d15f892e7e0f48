-- Spend by day over a folder that `harness export` wrote. First make its requests a view:
--   spark.read.parquet("FOLDER/requests").createOrReplaceTempView("requests")
-- A request that two machines both hold counts once.
WITH once AS (
  SELECT id, MIN(day) AS day, MAX(total_tokens) AS total_tokens, MAX(cost_usd) AS cost_usd
  FROM requests
  GROUP BY id
)
SELECT day, COUNT(*) AS requests, SUM(total_tokens) AS total_tokens, COALESCE(SUM(cost_usd), 0) AS cost_usd
FROM once
GROUP BY day
ORDER BY day
