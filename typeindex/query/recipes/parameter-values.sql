-- Which values do our calls pass to a parameter? `value` is NULL for all but literals and constants.
-- default function = builtins.open
-- default parameter = mode
WITH {called :function}
SELECT value, count(*) AS calls, min(path || ':' || line) AS example
FROM call_arguments
WHERE occurrence_id IN (SELECT occurrence_id FROM called) AND :parameter IN (parameter, keyword) AND is_certain
GROUP BY value
ORDER BY calls DESC, example, coalesce(value, '')
