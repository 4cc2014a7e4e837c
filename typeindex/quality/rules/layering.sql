-- A lower layer imports a higher one.
--
-- Name the two packages or modules: -p lower=shop.db -p upper=shop.web
-- Imports under TYPE_CHECKING count too; `kind` tells them apart.
-- If no project has the lower one, a row without a project says so, and a mistyped name cannot pass.
SELECT project, module, imported, line
FROM imports
WHERE origin = 'first_party'
  AND substr(module || '.', 1, length(:lower) + 1) = :lower || '.'
  AND substr(imported || '.', 1, length(:upper) + 1) = :upper || '.'
UNION ALL
SELECT NULL, 'no module is in ' || :lower, NULL, NULL
WHERE NOT EXISTS (
    SELECT 1 FROM modules WHERE origin = 'first_party' AND substr(module || '.', 1, length(:lower) + 1) = :lower || '.'
)
