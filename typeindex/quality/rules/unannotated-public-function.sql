-- A public function lacks an annotation on a parameter or on its result.
SELECT project, public_name, line
FROM functions
WHERE origin = 'first_party' AND is_public AND return_type IS NULL
UNION
SELECT project, f.public_name, f.line
FROM functions f
JOIN arguments a USING (project, snapshot_id, origin, signature_id)
WHERE origin = 'first_party' AND f.is_public AND a.type IS NULL AND NOT a.is_self
