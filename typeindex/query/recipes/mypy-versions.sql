-- Which releases of mypy do the projects run?
SELECT mypy_version, count(DISTINCT project) AS projects
FROM modules
WHERE (origin = 'first_party' OR module = 'builtins') AND mypy_version IS NOT NULL
GROUP BY mypy_version
ORDER BY projects DESC, mypy_version
