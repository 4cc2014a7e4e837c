"""Caches into rows."""
