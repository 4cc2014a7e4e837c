"""Finds mypy's caches and decodes them into the model. No other layer knows mypy's formats or versions."""
