-- `held` has each package that a project has or pins, once. A lent module has no `name`.
held AS (
    SELECT project, name, max(version) AS version
    FROM (
        SELECT project, name, version FROM dependencies
        WHERE (source IS NOT NULL OR version IS NOT NULL)
            AND {is-not-stubs}
        UNION
        -- Older snapshots have only these.
        SELECT project, library, library_version FROM distributions_history
        WHERE name IS NOT NULL AND library IS NOT NULL
            AND snapshot_id IN (SELECT snapshot_id FROM snapshots WHERE is_current AND NOT has_dependencies)
    ) AS known
    GROUP BY project, name
)
