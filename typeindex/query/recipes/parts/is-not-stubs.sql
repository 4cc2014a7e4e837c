-- A row of `dependencies` is not that of a stubs package.
(types <> 'stubs' OR stubs_name IS NOT NULL)
