-- Which projects are on a version of a package? `8.1` takes in 8.1.7.
-- default package = click
-- default version = 8.1
WITH {held}
SELECT project, version
FROM held
WHERE name = replace(replace(lower(:package), '_', '-'), '.', '-')
  AND version || '.' LIKE CAST(:version AS TEXT) || '.%'
ORDER BY project
