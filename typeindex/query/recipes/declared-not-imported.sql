-- Which packages does a project declare and never import? Tools, servers and plugins are among them.
SELECT project, name, requirement, is_optional, needed_by,
    NOT is_complete AS is_doubtful  -- A module that was lost may import it.
FROM dependencies
JOIN snapshots USING (project, snapshot_id)
WHERE has_dependencies AND is_direct AND NOT is_imported
    AND {is-not-stubs}
ORDER BY is_optional, needed_by IS NOT NULL, project, name
