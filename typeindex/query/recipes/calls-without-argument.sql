-- Which of our calls of a function do not pass a parameter? `is_certain` is false if `*args` or `**kwargs` may hold it.
-- default function = subprocess.run
-- default parameter = timeout
WITH {called :function}, passed AS MATERIALIZED (
    SELECT occurrence_id, is_certain FROM call_arguments
    WHERE occurrence_id IN (SELECT occurrence_id FROM called)
      AND (:parameter IN (parameter, keyword) OR kind = 'double_star')
)
SELECT project, path, line, col, user_fullname, occurrence_id NOT IN (SELECT occurrence_id FROM passed) AS is_certain
FROM calls
WHERE occurrence_id IN (SELECT occurrence_id FROM called)
  AND occurrence_id NOT IN (SELECT occurrence_id FROM passed WHERE is_certain)
ORDER BY project, path, line, col
