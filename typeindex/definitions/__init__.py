"""The one model of what snapshots define, which questions, `diff` and `impact` share.

A `Catalog` loads definitions from the index as they are needed. `Definitions` answers from it, for a group of
snapshots that agree: it follows a path, and finds a member or a constructor. `calls.py` binds a call's arguments.
"""
