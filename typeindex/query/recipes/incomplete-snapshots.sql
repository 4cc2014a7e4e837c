-- Which current snapshots lost modules, and why?
SELECT project, module, code, reason
FROM problems
JOIN snapshots USING (project, snapshot_id)
WHERE is_current AND severity = 'error'
ORDER BY project, path
