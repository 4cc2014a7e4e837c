"""The questions that only the dashboard asks. It reaches them through `Index.internal`.

They read the tables, where the views would be too slow for a fleet or lack a column.
"""
