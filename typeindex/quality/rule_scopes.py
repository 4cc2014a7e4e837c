"""What the rules of a `check` ask about: which projects, which kinds of fact, and which packages."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Final

from sqlalchemy import ColumnElement, Connection, exists, select

from typeindex.cache import versions
from typeindex.db import tables as t
from typeindex.db import user_sql
from typeindex.db.facts import DIAGNOSTICS, FACT_KINDS, SOURCES, FactKind
from typeindex.db.sql import among
from typeindex.model.text import listed
from typeindex.query.baseline import AcceptedViolation
from typeindex.query.gaps import GapFinder
from typeindex.query.hints.lacking import reads
from typeindex.query.records import Gap, Scope, Snapshot
from typeindex.query.scope import inventory

_NAME: Final = re.compile(r"[^\W\d][\w-]*(?:\.\w+)*")
_SOURCE_COLUMNS: Final = frozenset({"doc", "docstring", "default_value"})
"""The columns that are NULL unless the source was read. Lines are too, but they only place a violation."""
_link = t.snapshot_module.c


class RuleScopes:
    """A rule covers the project that its `:project` names, or else all. `rules` has each one's SQL by its name."""

    def __init__(self, connection: Connection, rules: Mapping[str, str], parameters: Mapping[str, object]) -> None:
        self._connection, self._rules, self._parameters = connection, rules, parameters
        self._current = inventory.current_snapshots(connection)
        self.has_snapshots = bool(self._current)
        self._snapshots = {name: self._snapshots_of(sql) for name, sql in rules.items() if self.has_snapshots}

    def _snapshots_of(self, sql: str) -> tuple[Snapshot, ...]:
        """A project that does not exist is an error, or the rule would pass unseen. A pattern stands for all."""
        name = str(_given(sql, self._parameters).get("project") or "")
        if named := tuple(snapshot for snapshot in self._current if snapshot.project == name):
            return named
        if name and not re.search(r"[%*]", name):
            inventory.find_snapshot(self._connection, name)
        return tuple(self._current)

    def has_judged(self, entry: AcceptedViolation) -> bool:
        """Whether the rules would find a baseline's entry, if it still held."""
        snapshots = self._snapshots.get(entry.rule, ())
        if "project" in entry.row:
            return any(snapshot.project == entry.row["project"] for snapshot in snapshots)
        return len(snapshots) == len(self._current)

    def parameters(self) -> dict[str, dict[str, str]]:
        """What tells runs of each rule apart in a baseline. `has_judged` sees to `:project`."""
        return {
            name: {key: str(value) for key, value in sorted(_given(sql, self._parameters).items()) if key != "project"}
            for name, sql in self._rules.items()
        }

    def gaps_and_notes(self) -> tuple[list[Gap], list[str]]:
        """The notes tell each gap, and what else the rules may miss."""
        groups: dict[tuple[Snapshot, ...], dict[str, str]] = defaultdict(dict)
        for name, snapshots in self._snapshots.items():
            groups[snapshots][name] = self._rules[name]
        finder = GapFinder(self._connection, {snapshot for group in groups for snapshot in group}, Scope())
        gaps, notes = finder.lost_modules(), finder.other_losses()
        for snapshots, rules in groups.items():
            finder = GapFinder(self._connection, snapshots, Scope())
            gaps += self._gaps(finder, rules)
            if names := [name for name, sql in rules.items() if _reads_facts(sql, DIAGNOSTICS)]:
                silenced = finder.missing_facts(DIAGNOSTICS, _missed(names), self._is_silenced())
                notes += [f"{gap.description} mypy was told to ignore their errors." for gap in silenced]
        return gaps, [*(gap.message for gap in gaps), *notes]

    def _gaps(self, finder: GapFinder, rules: Mapping[str, str]) -> Iterator[Gap]:
        for kind in FACT_KINDS:
            if names := [name for name, sql in rules.items() if _reads_facts(sql, kind)]:
                yield from finder.missing_facts(
                    kind, _missed(names), ~self._is_silenced() if kind is DIAGNOSTICS else None
                )
        if names := [name for name, sql in rules.items() if _reads_view(sql, "dependencies")]:
            yield from finder.missing_declarations(_missed(names))
        if names := [name for name, sql in rules.items() if _reads_view(sql, "coverage")]:
            yield from finder.unfollowed_aliases(_missed(names))
        for name, sql in rules.items():
            values = [str(value) for key, value in _given(sql, self._parameters).items() if key != "project"]
            texts = [*values, *(token for token in user_sql.tokens(sql) if token.endswith("'"))]
            yield from finder.missing_packages(
                {word for text in texts for word in _NAME.findall(text)}, _missed([name])
            )

    def _is_silenced(self) -> ColumnElement[bool]:
        """For a module without diagnostics: its mypy would have cached them, and its meta entry could be read."""
        used = self._connection.scalars(select(_link.mypy_version).distinct().where(_link.diagnostic_set_id.is_(None)))
        caching = [version for version in used if version and versions.release(version) >= versions.CACHES_ERRORS]
        problem = t.problem.c
        is_damaged = exists().where(
            problem.snapshot_id == _link.snapshot_id,
            problem.module == t.module.c.name,
            among(problem.code, ("no_meta", "bad_meta")),
        )
        return _link.mypy_version.is_not(None) & among(_link.mypy_version, caching) & ~is_damaged


def _given(sql: str, parameters: Mapping[str, object]) -> dict[str, object]:
    """The parameters that the statement uses."""
    tokens = set(user_sql.tokens(sql))
    return {name: value for name, value in parameters.items() if f":{name}" in tokens}


def _reads_view(sql: str, view: str) -> bool:
    return reads(sql, view) or reads(sql, f"{view}_history")


def _reads_facts(sql: str, kind: FactKind) -> bool:
    if kind is SOURCES:
        return any(token.strip('"') in _SOURCE_COLUMNS for token in user_sql.tokens(sql.lower()))
    return any(_reads_view(sql, view) for view in kind.views)


def _missed(rules: list[str]) -> str:
    return f"so {listed(rules, 10)} may miss something"
