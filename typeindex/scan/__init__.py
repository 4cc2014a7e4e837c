"""Runs mypy on code that has no cache, without running any of that code."""
