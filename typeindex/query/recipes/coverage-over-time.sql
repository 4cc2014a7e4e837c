-- How has each project's type coverage changed?
SELECT project, snapshot_id, taken_at, sum(typed_slots) AS typed, sum(slots) AS slots
FROM coverage_history
JOIN snapshots USING (project, snapshot_id)
WHERE origin = 'first_party'
GROUP BY project, snapshot_id, taken_at
ORDER BY project, taken_at, snapshot_id
