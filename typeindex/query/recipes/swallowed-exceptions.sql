-- Which handlers in your own code do nothing but pass? `caught` is `bare` for an `except` without a class.
SELECT project, path, line, parent_detail AS caught
FROM constructs
WHERE kind = 'Pass' AND parent_kind = 'ExceptHandler' AND parent_statements = 1 AND NOT is_library_code
ORDER BY project, path, line
