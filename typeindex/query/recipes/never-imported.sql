-- Which of our modules does none of our others import? Entry points, or dead code.
SELECT project, module FROM modules WHERE origin = 'first_party' AND path LIKE '%.py' AND path NOT LIKE '%__init__.py'
EXCEPT
SELECT project, imported FROM imports WHERE origin = 'first_party'
ORDER BY 1, 2
