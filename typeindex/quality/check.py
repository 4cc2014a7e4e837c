"""`check`: a rule is a query whose rows are violations, and its leading comment is the message."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final

from typeindex.db.database import Database
from typeindex.errors import InputError, QueryError, UnknownNameError
from typeindex.model.encodings import read_text
from typeindex.quality.examples import EXAMPLES, example_names
from typeindex.quality.records import CheckReport
from typeindex.quality.rule_scopes import RuleScopes
from typeindex.query import baseline, cookbook
from typeindex.query.hints import spelling_hints
from typeindex.query.records import Violation

_LEADING_COMMENT: Final = re.compile(r"\s*(?:/\*(?P<block>.*?)\*/|(?P<lines>(?:[ \t]*--[^\n]*\n?)+))", re.DOTALL)
_RECIPE: Final = re.compile(r"^-- recipe (\S+)$", re.MULTILINE)


@dataclass(frozen=True)
class Rule:
    """A SQL file whose rows are violations."""

    path: Path
    sql: str

    @property
    def name(self) -> str:
        return self.path.stem

    @property
    def message(self) -> str:
        """The first paragraph of the leading comment."""
        match = _LEADING_COMMENT.match(self.sql)
        text = re.sub(r"(?m)^[ \t]*(--+|\*+)", "", match["block"] or match["lines"] or "") if match else ""
        return " ".join(re.split(r"\n\s*\n", text.strip())[0].split()) or self.name


def read_rules(paths: Iterable[Path], examples: Sequence[str]) -> list[Rule]:
    if unknown := [name for name in examples if name not in example_names()]:
        raise UnknownNameError(f"no example rule is called {unknown[0]!r}. Use one of: {', '.join(example_names())}.")
    rules: dict[str, Rule] = {}
    for file in (*(file for path in paths for file in _files(path)), *(EXAMPLES / f"{e}.sql" for e in examples)):
        rule = rules.setdefault(file.stem, Rule(file, _read_rule(file)))
        if not rule.path.samefile(file):
            raise InputError(f"{file}: {rule.path} has the same name, and a rule is known by its name. Rename one.")
    if not rules:
        raise InputError("check needs a rule: a .sql file, a folder of them, or `examples=`.")
    return list(rules.values())


def _read_rule(file: Path) -> str:
    """Reads a rule's SQL. An example may take a query of the cookbook, by `-- recipe NAME`, or use its parts."""
    text = read_text(file)
    if file.parent != EXAMPLES:
        return text
    return _RECIPE.sub(lambda match: cookbook.recipe(match[1]).sql, cookbook.with_parts(text))


def _files(path: Path) -> list[Path]:
    try:
        found = list(_below(path)) if path.is_dir() else [path]
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror}.") from None
    if not found:
        raise InputError(f"{path}: it holds no .sql file.")
    return found


def _below(folder: Path) -> Iterator[Path]:
    """Yields the `.sql` files below a folder. Unlike a glob, it fails on a folder that cannot be listed."""
    for child in sorted(child for child in folder.iterdir() if not child.name.startswith(".")):
        if child.is_dir():
            yield from _below(child)
        elif child.suffix.lower() == ".sql":
            yield child


def check(
    database: Database,
    rules: Sequence[Rule],
    parameters: Mapping[str, object],
    file: Path | None,
    *,
    update: bool,
    allow_incomplete: bool,
) -> CheckReport:
    if update and file is None:
        raise InputError("`update_baseline=True` needs `baseline=`.")
    found: list[Violation] = []
    with database.reading() as connection:
        scopes = RuleScopes(connection, {rule.name: rule.sql for rule in rules}, parameters)
        if not scopes.has_snapshots:  # A gate must not pass merely because the index is empty.
            raise InputError(f"{database.name}: no project has a current snapshot, so there is nothing to check.")
        gaps, notes = scopes.gaps_and_notes()
    for rule in rules:
        violations = _violations(database, rule, parameters)
        first_rows = [tuple(violation.row.values()) for violation in violations[:2]]
        notes += [f"{rule.name}: {hint}" for hint in spelling_hints(database, rule.sql, parameters, first_rows)]
        found += violations
    new = found
    if file is not None:
        new, on_baseline = baseline.apply(
            file,
            found,
            scopes.has_judged,
            gaps,
            update=update,
            allow_incomplete=allow_incomplete,
            noun="violation",
            parameters=scopes.parameters(),
        )
        notes += on_baseline
    notes += [gap.message for gap in gaps]
    return CheckReport(tuple(rule.name for rule in rules), tuple(new), len(found) - len(new), tuple(notes), tuple(gaps))


def _violations(database: Database, rule: Rule, parameters: Mapping[str, object]) -> list[Violation]:
    try:
        with database.user_query(rule.sql, parameters) as rows:
            if len(set(rows.columns)) < len(rows.columns):
                raise QueryError("two of its columns have the same name. Rename one with AS.")
            message = rule.message
            found = [Violation(rule.name, message, dict(zip(rows.columns, row, strict=True))) for row in rows]
    except QueryError as error:
        raise QueryError(f"{rule.path}: {error}") from None
    return sorted(found, key=lambda violation: [_order(value) for value in violation.row.values()])


def _order(value: object) -> tuple[int, float, str]:
    """Gives a sort key for any value, since the databases give rows in different orders without ORDER BY."""
    return (1, value, "") if isinstance(value, int | float) else (0, 0, "") if value is None else (2, 0, str(value))
