-- The sessions that cost most, subagents included
WITH spent AS (
  SELECT session, SUM(cost_usd) AS cost_usd, COUNT(*) AS requests FROM requests GROUP BY session
)
SELECT sessions.session, day, cost_usd, requests, title
FROM spent JOIN sessions ON sessions.session = spent.session
ORDER BY cost_usd DESC, session
LIMIT 20
