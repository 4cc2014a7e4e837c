-- A public function returns a class that has no public name, so callers cannot annotate the result.
WITH private AS MATERIALIZED (
    SELECT snapshot_id, fullname FROM classes WHERE origin = 'first_party' AND NOT is_public
), returned AS MATERIALIZED (
    SELECT snapshot_id, signature_id, mentioned FROM type_mentions WHERE origin = 'first_party' AND role = 'return'
), exposed AS MATERIALIZED (
    SELECT * FROM returned WHERE (snapshot_id, mentioned) IN (SELECT snapshot_id, fullname FROM private)
)
SELECT DISTINCT f.project, f.public_name, e.mentioned AS returned, f.line
FROM exposed e
JOIN functions f USING (snapshot_id, signature_id)
WHERE f.origin = 'first_party' AND f.is_public
