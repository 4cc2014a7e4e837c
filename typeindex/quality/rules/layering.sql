-- A lower layer imports a higher one.
--
-- Name the two packages or modules: -p lower=shop.db -p upper=shop.web
-- Imports under TYPE_CHECKING count too; `kind` tells them apart.
SELECT project, module, imported, line
FROM imports
WHERE origin = 'first_party'
  AND substr(module || '.', 1, length(:lower) + 1) = :lower || '.'
  AND substr(imported || '.', 1, length(:upper) + 1) = :upper || '.'
