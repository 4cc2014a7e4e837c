-- Which versions of which packages do the projects depend on?
SELECT name, version, count(DISTINCT project) AS projects
FROM distributions
WHERE name IS NOT NULL
GROUP BY name, version
ORDER BY projects DESC, name, version
