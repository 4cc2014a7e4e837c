"""The questions that read the index.

A question finds its answer in the `ti_` tables, which hold each module once. Beside that code, a function whose name
ends in `sql` writes the same question over the views, for `--show-sql`. `scope/view_sql.py` says why there are two.
"""
