"""A SQL index of Python type information. What this module exports is public; the rest is not."""

from typeindex.api.index import Index, open
from typeindex.db.backend import Breach, Rows
from typeindex.errors import AmbiguousNameError, DatabaseError, InputError, QueryError, TypeIndexError, UnknownNameError
from typeindex.ingest.records import Ingested, IngestReport
from typeindex.model.facts import Problem
from typeindex.query.records import Answer, Hit, Project, Scope, Snapshot

__all__ = [
    "AmbiguousNameError",
    "Answer",
    "Breach",
    "DatabaseError",
    "Hit",
    "Index",
    "IngestReport",
    "Ingested",
    "InputError",
    "Problem",
    "Project",
    "QueryError",
    "Rows",
    "Scope",
    "Snapshot",
    "TypeIndexError",
    "UnknownNameError",
    "open",
]
