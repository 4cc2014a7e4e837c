-- A public function returns a class that has no public name, so callers cannot annotate the result.
SELECT DISTINCT f.project, f.public_name, c.fullname AS returned, f.line
FROM functions f
JOIN type_mentions m ON m.project = f.project AND m.snapshot_id = f.snapshot_id AND m.signature_id = f.signature_id
JOIN classes c ON c.project = f.project AND c.snapshot_id = f.snapshot_id AND c.fullname = m.mentioned
WHERE f.origin = 'first_party' AND f.is_public
  AND m.origin = 'first_party' AND m.role = 'return'
  AND c.origin = 'first_party' AND NOT c.is_public
