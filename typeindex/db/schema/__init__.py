"""The tables, by subject. Other code takes them from `typeindex.db.tables`."""
