"""Builds the model from the records of either of mypy's formats."""
