-- Which imports could mypy not find? All that comes from them is Any.
SELECT imported, count(DISTINCT project) AS projects, count(*) AS modules
FROM imports
WHERE origin = 'first_party' AND is_suppressed
GROUP BY imported
ORDER BY modules DESC, imported
