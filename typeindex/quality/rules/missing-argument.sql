-- A call does not pass a parameter that it must.
--
-- Name the function where it is defined, and the parameter: -p function=requests.api.get -p parameter=timeout
-- A call whose `*args` or `**kwargs` may hold it passes. It needs the calls that `scan` records.
SELECT project, path, line, col, user_fullname, target
FROM calls
WHERE target = :function AND occurrence_id NOT IN (
    SELECT occurrence_id FROM call_arguments
    WHERE target = :function AND (:parameter IN (parameter, keyword) OR kind = 'double_star')
)
