"""Answers laid out for a person at a terminal. A pipe or a file gets `formats.py` instead."""
