"""`impact`: the places in other projects that an upgrade of a library breaks.

Each place is judged twice: in its project as it is, and in that project with the library's new modules swapped in.
The index judges names, arguments and subclasses. Where a value's type flows on, mypy is the judge.
"""
