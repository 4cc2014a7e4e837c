-- Where does our code name something deprecated, or call a deprecated overload, and what is the advice?
WITH deprecated AS MATERIALIZED (
    SELECT project, snapshot_id, fullname, deprecation_message FROM symbols WHERE is_deprecated
), overloads AS MATERIALIZED (
    SELECT project, snapshot_id, fullname, overload_index, deprecation_message FROM functions
    WHERE is_deprecated AND overload_index IS NOT NULL AND fullname NOT IN (SELECT fullname FROM deprecated)
), named AS MATERIALIZED (
    SELECT project, snapshot_id, path, line, col, user_fullname, target FROM occurrences
    WHERE target IN (SELECT fullname FROM deprecated)
), called AS MATERIALIZED (
    SELECT project, snapshot_id, path, line, col, user_fullname, target, overload_index FROM calls
    WHERE target IN (SELECT fullname FROM overloads UNION SELECT fullname FROM deprecated)
)
SELECT n.project, n.path, n.line, n.col, n.user_fullname, n.target, d.deprecation_message
FROM named n
JOIN deprecated d ON d.snapshot_id = n.snapshot_id AND d.fullname = n.target
UNION
SELECT c.project, c.path, c.line, c.col, c.user_fullname, c.target, d.deprecation_message
FROM called c
JOIN deprecated d ON d.snapshot_id = c.snapshot_id AND d.fullname = c.target
UNION
SELECT c.project, c.path, c.line, c.col, c.user_fullname, c.target, o.deprecation_message
FROM called c
JOIN overloads o ON o.snapshot_id = c.snapshot_id AND o.fullname = c.target AND o.overload_index = c.overload_index
ORDER BY 1, 2, 3, 4, 6
