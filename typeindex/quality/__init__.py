"""The questions that can gate a build: coverage, its causes, and rules in SQL."""
