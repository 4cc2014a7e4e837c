"""Writes rows into the database: first the modules, then the snapshot that links them."""
