"""Turns caches and scans into the rows of snapshots."""
