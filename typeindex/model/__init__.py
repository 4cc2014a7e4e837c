"""Plain records, and the printer and parser of type text. Nothing here knows mypy's formats or SQL."""
