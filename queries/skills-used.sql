-- The skills that the agent loaded or the user called
WITH uses AS (
  SELECT subject AS skill, session, day FROM tool_calls WHERE kind = 'skill'
  UNION ALL
  SELECT LTRIM(SPLIT_PART(opening, ' ', 1), '/') AS skill, session, day FROM prompts WHERE kind = 'skill_command'
)
SELECT skill, COUNT(*) AS uses, COUNT(DISTINCT session) AS sessions, MAX(day) AS last_used
FROM uses
GROUP BY skill
ORDER BY uses DESC, skill
