-- Which definitions of a library does other code name most, and where, for example?
-- default package = click
SELECT target, count(*) AS uses, count(DISTINCT project) AS projects, min(path || ':' || line) AS example
FROM occurrences
WHERE target > CAST(:package AS TEXT) || '.' AND target < CAST(:package AS TEXT) || '/'
  AND top_package <> :package AND role NOT IN ('import', 'listed')
GROUP BY target
ORDER BY uses DESC, target
