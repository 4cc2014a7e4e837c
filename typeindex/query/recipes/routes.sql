-- Which routes do our web apps declare by decorator? A router's prefix is not part of `route`.
WITH decorated AS MATERIALIZED (
    SELECT d.project, d.snapshot_id, d.occurrence_id, d.fullname
    FROM decorators d
    WHERE d.text LIKE '%.%(%'
), declared AS MATERIALIZED (
    SELECT d.project, o.path, o.line, o.name AS method, d.fullname, d.occurrence_id
    FROM decorated d
    JOIN occurrences o USING (project, snapshot_id, occurrence_id)
    WHERE o.name IN ('route', 'api_route', 'websocket', 'get', 'post', 'put', 'patch', 'delete', 'head', 'options')
), found AS MATERIALIZED (
    SELECT d.project, d.path, d.line, d.method, d.fullname, (
        SELECT min(a.value) FROM call_arguments a
        WHERE a.occurrence_id = d.occurrence_id
          AND (a.keyword IN ('path', 'rule') OR (a.kind = 'positional' AND a.position = 0))
    ) AS route
    FROM declared d
)
SELECT project, path, line, method, route, fullname
FROM found
WHERE method <> 'patch' OR route IS NULL OR route LIKE '''/%' OR route = '''''' -- Not `mock.patch("a.b")`.
ORDER BY project, path, line
