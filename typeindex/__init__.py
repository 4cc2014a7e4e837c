"""A SQL index of Python type information. What this module exports is public; the rest is not."""

from typeindex.api.index import Index, open
from typeindex.db.backend import Breach, Rows
from typeindex.errors import AmbiguousNameError, DatabaseError, InputError, QueryError, TypeIndexError, UnknownNameError
from typeindex.ingest.records import Ingested, IngestReport, Removal
from typeindex.model.facts import Problem
from typeindex.query.records import (
    Ancestor,
    Answer,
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
)

__all__ = [
    "AmbiguousNameError",
    "Ancestor",
    "Answer",
    "Breach",
    "DatabaseError",
    "Definition",
    "Hit",
    "Index",
    "IngestReport",
    "Ingested",
    "InputError",
    "Member",
    "ParameterHit",
    "Problem",
    "Project",
    "QueryError",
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
    "open",
]
