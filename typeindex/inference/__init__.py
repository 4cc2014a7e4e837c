"""Works out the classes of the values that mypy has as Any, from the flows of all of a project's modules at once.

It carries classes from where values are made to where their members are named, until nothing changes. It checks
nothing, and mostly ignores the order in which code runs. `infer.py` is the way in.
"""
