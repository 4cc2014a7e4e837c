-- Something deprecated is used.
--
-- It needs the uses that `scan` records.
WITH used AS MATERIALIZED (
    SELECT project, snapshot_id, user_fullname, used FROM uses WHERE origin = 'first_party'
), deprecated AS MATERIALIZED (
    SELECT snapshot_id, fullname FROM symbols WHERE is_deprecated
)
SELECT DISTINCT project, user_fullname, used
FROM used
WHERE (snapshot_id, used) IN (SELECT snapshot_id, fullname FROM deprecated)
