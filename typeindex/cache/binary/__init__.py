"""mypy's binary format, read into records with the JSON format's field names."""
