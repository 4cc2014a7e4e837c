-- Something deprecated is used.
--
-- It needs the uses that `scan` records.
SELECT DISTINCT u.project, u.user_fullname, u.used
FROM uses u
JOIN symbols s ON s.project = u.project AND s.snapshot_id = u.snapshot_id AND s.fullname = u.used
WHERE u.origin = 'first_party' AND s.is_deprecated
