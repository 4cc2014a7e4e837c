"""A SQL index of Python type information. What this module exports is public; the rest is not."""

from typeindex.api.index import Index, open
from typeindex.change.records import Change, Impact
from typeindex.db.backend import Breach, Rows
from typeindex.errors import AmbiguousNameError, DatabaseError, InputError, QueryError, TypeIndexError, UnknownNameError
from typeindex.ingest.records import Ingested, IngestReport
from typeindex.maintenance.records import Removal
from typeindex.model.facts import Problem
from typeindex.query.cookbook import Recipe
from typeindex.query.records import (
    Ancestor,
    Answer,
    Blame,
    CheckReport,
    Coverage,
    Definition,
    Hit,
    Member,
    ParameterHit,
    Project,
    Reference,
    Scope,
    Snapshot,
    Subclass,
    Symbol,
    Usage,
    Violation,
)

__all__ = [
    "AmbiguousNameError",
    "Ancestor",
    "Answer",
    "Blame",
    "Breach",
    "Change",
    "CheckReport",
    "Coverage",
    "DatabaseError",
    "Definition",
    "Hit",
    "Impact",
    "Index",
    "IngestReport",
    "Ingested",
    "InputError",
    "Member",
    "ParameterHit",
    "Problem",
    "Project",
    "QueryError",
    "Recipe",
    "Reference",
    "Removal",
    "Rows",
    "Scope",
    "Snapshot",
    "Subclass",
    "Symbol",
    "TypeIndexError",
    "UnknownNameError",
    "Usage",
    "Violation",
    "open",
]
