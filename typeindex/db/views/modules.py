"""The views of modules: their imports, public paths, packages and errors, and how much of each is typed."""

from collections.abc import Iterator
from typing import Any, Final

from sqlalchemy import ColumnElement, Text, case, func, literal, literal_column, select

from typeindex.db import tables as t
from typeindex.db.slot_counts import slot_counts, with_counts
from typeindex.db.sql import code_path_sql
from typeindex.db.views.common import Col, Links, View
from typeindex.model.facts import THIRD_PARTY

_link = t.snapshot_module.c
_SLOT_MEANINGS: Final = {
    "typed_slots": "whose type has no Any in it, nor in the target of an alias that it names",
    "any_slots": "whose type has an Any at any depth, also through an alias, or is erased by a decorator",
    "unannotated_slots": "that have no annotation, and no type that mypy inferred",
}


def modules(links: Links) -> View:
    return links.view(
        "modules",
        "a module in a snapshot",
        links.with_source(links.with_details(), t.source_file),
        Col("path", _link.path, "Its file or folder as mypy saw it: absolute, or relative to where mypy ran."),
        Col("is_stub", t.module.c.is_stub, "It is a `.pyi` file."),
        Col("is_public", t.module.c.is_public, "No part of its name starts with `_`."),
        Col("mypy_version", _link.mypy_version, "The mypy that wrote it; NULL for data without meta."),
        Col("has_imports", _link.import_set_id.is_not(None), "The cache could tell its imports."),
        Col(
            "has_diagnostics",
            _link.diagnostic_set_id.is_not(None),
            "The cache could tell its errors (mypy 1.19+), and mypy is not known to have silenced them.",
        ),
        Col(
            "has_source", _link.source_set_id.is_not(None), "Its source file was read, by `scan` or `ingest --source`."
        ),
        Col("has_uses", _link.use_set_id.is_not(None), "`scan` saw the bodies of its functions, so `uses` covers it."),
        Col(
            "is_test",
            _link.is_test,
            "It is a first-party test, by pytest's conventions or `[tool.typeindex]`.",
        ),
        Col("has_occurrences", _link.code_set_id.is_not(None), "`scan` walked its code, so `occurrences` covers it."),
        Col(
            "has_entry_points",
            _link.entry_set_id.is_not(None),
            "`scan` looked for its entry points, so `entry_points` and `call_edges` cover it.",
        ),
        *links.flags,
        Col(
            "lines",
            t.source_file.c.lines,
            "The lines of its file, with blank ones and comments. A scanned stub has those of the source beside it. "
            "NULL without `has_source`, and before release 0.3.",
        ),
        Col(
            "has_constructs",
            _link.construct_set_id.is_not(None),
            "`scan` saw its code, and the Python that ran typeindex could parse it, so `constructs` covers it.",
        ),
    )


def _kind_of(links: Links, target: ColumnElement[Any], *conditions: ColumnElement[bool]) -> list[ColumnElement[Any]]:
    """Gives the subqueries that find the kind of `target`: as a module, and then as a definition.

    A name that is both a module and a definition means the module, as it does to mypy.
    """
    module, symbol = t.module.alias(), t.symbol.alias()
    as_module = in_snapshot(links, func.min(literal("module")), module.c.id, module.c.name == target, *conditions)
    is_defined = symbol.c.fullname == target
    return [as_module, in_snapshot(links, func.min(symbol.c.kind), symbol.c.module_id, is_defined, *conditions)]


def in_snapshot(
    links: Links, value: ColumnElement[Any], module_id: ColumnElement[Any], *conditions: ColumnElement[bool]
) -> ColumnElement[Any]:
    """Looks a value up in the modules that the link's snapshot holds. The tables to look in must be aliases."""
    return select(value).where(*conditions, links.holds(module_id)).scalar_subquery()


def cross_refs(links: Links) -> View:
    c = t.cross_ref.c
    # mypy names the final definition, but in an entry that it has not revisited, that may have moved on.
    hop = t.cross_ref.alias()
    if_moved = _kind_of(links, hop.c.target, hop.c.fullname == c.target, links.holds(hop.c.module_id))
    return links.view(
        "cross_refs",
        "a name bound to a definition elsewhere, mostly by an import",
        links.joined(t.cross_ref),
        Col("fullname", c.fullname, "The module, any classes, and the name."),
        Col("name", c.name, "The name as it is bound here."),
        Col("target", c.target, "The definition's `fullname`, or a module. NULL if mypy did not find the import."),
        Col(
            "target_kind",
            func.coalesce(*_kind_of(links, c.target), *if_moved),
            "A `symbols.kind`, or `module`. NULL if the snapshot lacks the target.",
        ),
        Col("is_public", c.is_exported & t.module.c.is_public, "The name is part of a public module's interface."),
        *links.flags,
    )


def public_paths(links: Links) -> View:
    c = t.public_path.c
    return links.view(
        "public_paths",
        "a public path to a module-level definition; `module` is the one that offers the path",
        links.source.join(t.public_path, c.set_id == links.c.name_set_id),
        Col("path", c.path, "What a user can write, such as `torch.zeros`."),
        Col("target", c.target, "The definition's `fullname`."),
        Col("symbol_id", c.symbol_id, "The definition."),
        *links.flags,
    )


def imports(links: Links) -> View:
    c = t.import_.c
    return links.view(
        "imports",
        "a module that another imports, however often; `import a.b` gives a row for `a` too",
        links.with_details().join(t.import_, c.set_id == _link.import_set_id),
        Col("imported", c.imported, "The imported module."),
        Col("line", c.line, "The line of its first import of that `kind`."),
        Col(
            "kind",
            c.kind,
            "`top_level`, `in_function` or `type_checking`. Of several, the first in this list. "
            "In a scan, an implied import counts only if there is no other.",
        ),
        Col("is_suppressed", c.is_suppressed, "mypy did not find the module, or was told to skip it."),
        Col(
            "is_dynamic", c.is_dynamic, "Only a call imports it, such as `importlib.import_module` with a literal name."
        ),
        *links.flags,
        Col(
            "is_implied",
            c.is_implied,
            "It is only on the way to a module that is imported: `a`, for `import a.b` and `from a import b`. "
            "An ingested cache tells only that such a module is first imported on the same line. "
            "False before release 0.3.",
        ),
    )


def distributions(links: Links) -> View:
    return links.view(
        "distributions",
        "a third-party module, with the installed package that it came from",
        links.with_details(),
        Col(
            "name",
            _link.distribution,
            "The package's name in lower case, with `-` for `_` and `.`. NULL if the environment was not on disk at "
            "ingest, if the file had changed since mypy read it, or if not exactly one package lists it.",
        ),
        Col("version", _link.distribution_version, "The package's version, as text; NULL when `name` is."),
        Col(
            "library",
            _link.library,
            "The package that runs: `name`, or for a stub the package that it describes. Ask by this. It is also set "
            "where another environment only lent the module, and `name` is NULL.",
        ),
        Col(
            "library_version", _link.library_version, "The version of `library` that the project has; NULL if unknown."
        ),
        *links.flags,
        where=links.c.origin == THIRD_PARTY,
    )


def diagnostics(links: Links) -> View:
    c = t.diagnostic.c
    return links.view(
        "diagnostics",
        "an error or a note that mypy cached",
        links.with_details().join(t.diagnostic, c.set_id == _link.diagnostic_set_id),
        Col("line", c.line, "Its line; NULL if it has none."),
        Col("severity", c.severity, "`error` or `note`."),
        Col("code", c.code, "mypy's error code, such as `return-value`."),
        Col("message", c.message, "mypy's words."),
        *links.flags,
    )


def suppressions(links: Links) -> View:
    c = t.suppression.c
    code_path = literal_column(code_path_sql("ti_snapshot_module.path"), Text)
    return links.view(
        "suppressions",
        "a comment that silences a tool, once for each code that it names, in a module that has `lines`",
        links.with_details().join(t.suppression, c.set_id == links.c.source_set_id),
        Col(
            "path",
            case((c.is_in_stub, _link.path), else_=code_path),
            "The module's file, or the source beside its stub.",
        ),
        Col("line", c.line, "The comment's line."),
        Col(
            "tool",
            c.tool,
            "`type` for `# type: ignore`; `mypy` for a `# mypy:` setting that turns a check off; `pyright` for "
            "`# pyright: ignore`, or a rule set to false; `noqa` for `# noqa`, also after `ruff:` or `flake8:`.",
        ),
        Col(
            "code", c.code, "What it silences, such as `arg-type`, `E501` or `allow-untyped-defs`. NULL for everything."
        ),
        *links.flags,
    )


def _slot_columns(whose: str, *, public: bool) -> Iterator[Col]:
    prefix = "public_" if public else ""
    typed, any_, unannotated = counts = slot_counts(public=public)
    yield Col(f"{prefix}slots", typed + any_ + unannotated, f"The parameters, returns and variables of {whose}.")
    for (name, meaning), count in zip(_SLOT_MEANINGS.items(), counts, strict=True):
        yield Col(prefix + name, count, f"Those {meaning}.")


def coverage(links: Links) -> View:
    return links.view(
        "coverage",
        "a module, with its slots counted; overloads count once, and `self` and generated members do not",
        with_counts(links.source, links.table, public=True),
        *_slot_columns("the module", public=False),
        *_slot_columns("its definitions that have a `public_name`, unless it is a test", public=True),
        Col(
            "has_resolved_aliases",
            links.c.alias_set_id.is_not(None),
            "False in a snapshot that typeindex 0.2 or older made, which counts every alias as typed.",
        ),
        *links.flags,
    )
