-- A call does not pass a parameter that it must.
--
-- Name the function or the class, and the parameter: -p function=requests.get -p parameter=timeout
-- A call whose `*args` or `**kwargs` may hold it passes. It needs the calls that `scan` records.
WITH {called :function}, owners AS MATERIALIZED (
    SELECT substr(fullname, 1, length(fullname) - length(tail)) AS fullname FROM meant, written WHERE tail <> ''
)
SELECT project, path, line, col, user_fullname, target
FROM calls
WHERE occurrence_id IN (SELECT occurrence_id FROM called) AND occurrence_id NOT IN (
    SELECT occurrence_id FROM call_arguments
    WHERE occurrence_id IN (SELECT occurrence_id FROM called)
      AND (:parameter IN (parameter, keyword) OR kind = 'double_star')
)
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, 'its module has no ' || :function
WHERE NOT EXISTS (SELECT 1 FROM called)
  AND NOT EXISTS (SELECT 1 FROM symbols WHERE fullname IN (SELECT fullname FROM meant))
  AND EXISTS (SELECT 1 FROM modules WHERE module = rtrim(rtrim(:function, replace(:function, '.', '')), '.'))
UNION ALL
SELECT NULL, NULL, NULL, NULL, NULL, 'its class has no ' || :function
WHERE NOT EXISTS (SELECT 1 FROM called)
  AND NOT EXISTS (SELECT 1 FROM symbols WHERE fullname IN (SELECT fullname FROM meant))
  AND EXISTS (SELECT 1 FROM classes WHERE fullname IN (SELECT fullname FROM owners))
  AND NOT EXISTS (
    SELECT 1 FROM symbols WHERE fullname IN (
        SELECT ancestor || (SELECT max(tail) FROM written) FROM mros
        WHERE class_fullname IN (SELECT fullname FROM owners)
    )
  )
