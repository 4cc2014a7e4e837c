-- A row of `dependencies` is not that of a stubs package. Only its name tells, if the package could not be had.
(types <> 'stubs' OR stubs_name IS NOT NULL) AND name NOT LIKE 'types-%' AND name NOT LIKE '%-stubs'
