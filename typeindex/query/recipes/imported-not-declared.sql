-- Which packages does a project import and not declare? `kind` is `indirect` if it has one anyway, `lent` or `missing`.
-- Rows are matched by grouping where they can be, since PostgreSQL may join two of these lists row by row.
WITH RECURSIVE own AS (
    -- Our modules, and what they import. A module's `weight` is 2 for code, 1 for a test, and 0 for `setup.py`, which
    -- runs in a build with requirements of its own.
    SELECT snapshot_id, module, top_package AS top, NULL AS imported, NULL AS is_suppressed,
        CASE WHEN module = 'setup' THEN 0 WHEN is_test THEN 1 ELSE 2 END AS weight
    FROM modules WHERE origin = 'first_party'
    UNION ALL
    -- `top` is the name up to its first dot. The databases share no function that finds one, but trimming all the
    -- name's other characters from the left stops there.
    SELECT snapshot_id, module,
        substr(imported, 1, length(imported) - length(ltrim(imported, replace(imported, '.', '')))),
        imported, is_suppressed, NULL
    FROM imports WHERE origin = 'first_party'
), foreign_imports AS MATERIALIZED (
    SELECT snapshot_id, top, imported, is_suppressed, max(weight) AS weight
    FROM (
        SELECT snapshot_id, top, imported, is_suppressed, max(weight) OVER (PARTITION BY snapshot_id, module) AS weight,
            count(weight) OVER (PARTITION BY snapshot_id, top) AS own_modules
        FROM own
    ) AS weighed
    WHERE own_modules = 0
    GROUP BY snapshot_id, top, imported, is_suppressed
), packages AS MATERIALIZED (
    SELECT * FROM dependencies
    WHERE {is-not-stubs}
), tops AS (
    -- A row for each word of `import_names`.
    SELECT snapshot_id, name, substr(import_names, 1, 0) AS top, import_names || ' ' AS rest
    FROM packages WHERE is_imported IS NOT FALSE
    UNION ALL
    SELECT snapshot_id, name, substr(rest, 1, length(rest) - length(ltrim(rest, replace(rest, ' ', '')))),
        substr(ltrim(rest, replace(rest, ' ', '')), 2)
    FROM tops WHERE rest <> ''
), uses AS MATERIALIZED (
    SELECT snapshot_id, name, max(weight) AS weight
    FROM (
        SELECT snapshot_id, weight,
            (SELECT library FROM distributions_history d WHERE (d.snapshot_id, d.module) = (i.snapshot_id, i.imported))
                AS name
        FROM foreign_imports i WHERE NOT is_suppressed
        UNION ALL
        SELECT snapshot_id, weight, name FROM foreign_imports JOIN tops USING (snapshot_id, top) WHERE is_suppressed
    ) AS both_kinds
    GROUP BY snapshot_id, name
), undeclared AS (
    SELECT snapshot_id, name, needed_by, weight, CASE
        WHEN source IS NOT NULL OR version IS NOT NULL THEN 'indirect'
        WHEN stubs_name IS NULL THEN 'lent'
        ELSE 'missing' END AS kind
    FROM packages LEFT JOIN uses USING (snapshot_id, name)
    WHERE is_imported AND NOT is_direct
    UNION ALL
    SELECT snapshot_id, top, NULL, max(weight), 'missing'
    FROM foreign_imports i LEFT JOIN tops USING (snapshot_id, top)
    WHERE is_suppressed AND tops.name IS NULL
        AND NOT EXISTS (SELECT 1 FROM modules_history m WHERE m.snapshot_id = i.snapshot_id AND m.module = i.top)
        AND {is-not-stdlib}
    GROUP BY snapshot_id, top
)
SELECT project, name, kind, coalesce(weight, 2) = 1 AS is_only_in_tests,
    -- It may be one of our own files, which a script imports as its neighbour. It may come from a declared package that
    -- could not be had, or be declared in a file that could not be read.
    kind = 'missing' AND EXISTS (
        SELECT 1 FROM modules_history m WHERE m.snapshot_id = undeclared.snapshot_id AND m.origin = 'first_party'
            AND ('/' || m.path LIKE '%/' || name || '.py' OR '/' || m.path LIKE '%/' || name || '/%')
    ) OR
    kind <> 'indirect' AND snapshot_id IN (SELECT snapshot_id FROM packages WHERE is_direct AND is_imported IS NULL)
        OR snapshot_id IN (SELECT snapshot_id FROM problems WHERE code = 'dependency_unreadable') AS is_doubtful,
    needed_by
FROM undeclared
JOIN snapshots USING (snapshot_id)
WHERE has_dependencies AND coalesce(weight, 2) > 0
ORDER BY is_doubtful, is_only_in_tests, project, name
