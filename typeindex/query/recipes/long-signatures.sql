-- Which of our functions take many parameters?
-- default least = 6
SELECT project, function_fullname, count(*) AS parameters
FROM arguments
WHERE origin = 'first_party' AND NOT is_self
GROUP BY project, signature_id, function_fullname
HAVING count(*) >= CAST(:least AS INTEGER)
ORDER BY parameters DESC, project, function_fullname
