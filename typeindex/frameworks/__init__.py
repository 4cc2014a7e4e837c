"""What frameworks do with a project's code, read from its sources and occurrences. None of that code runs.

Each framework has one file, whose `find` yields entry points and edges. `find.py` lists them.
"""
