-- Which versions of which packages do the projects depend on?
WITH {held}
SELECT name, version, count(*) AS projects
FROM held
GROUP BY name, version
ORDER BY projects DESC, name, version NULLS LAST
