-- Which kinds of type error do the projects have?
SELECT project, code, count(*) AS errors
FROM diagnostics
WHERE origin = 'first_party' AND severity = 'error'
GROUP BY project, code
ORDER BY errors DESC, project, code
