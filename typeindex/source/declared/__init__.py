"""Reads what a project's files say of its dependencies. Everything is read as data, and nothing is fetched."""
