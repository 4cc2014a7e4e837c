-- Which of our classes have the most ancestors?
-- default least = 3
SELECT project, class_fullname, max(position) AS ancestors
FROM mros
WHERE origin = 'first_party'
GROUP BY project, class_id, class_fullname
HAVING max(position) >= CAST(:least AS INTEGER)
ORDER BY ancestors DESC, project, class_fullname
