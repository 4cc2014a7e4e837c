"""Reads mypy's binary format into records with the JSON format's field names."""
