"""What the SQL of a rule says about its `:project`, its columns and the packages that it names.

The statement is read as tokens, and not parsed. So only plain forms are recognized, and the rest counts as unknown.
"""

import re
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from typing import Final

from typeindex.db import user_sql


class Operator(Enum):
    """A way in which a rule compares the column `project` with `:project`."""

    EQUALS = auto()
    LIKE = auto()


_OPERATORS: Final = {"=": Operator.EQUALS, "is": Operator.EQUALS, "like": Operator.LIKE}
_COLUMN: Final = r"(?:\w+ \. )?project"
_PLAIN_TERM: Final = re.compile(rf"{_COLUMN} (?:=|is|like) :project|:project = {_COLUMN}")
_COMPARISON: Final = re.compile(rf"(?:\bproject (\S+) )?:project\b(?: (\S+) {_COLUMN}\b)?")
_WHERE: Final = re.compile(r"\bwhere (.*?)(?: (?:group by|order by|having|window|limit|;)|$)")
_NAME: Final = re.compile(r"%?[^\W\d][\w%-]*(?:\.[\w%]+)*")
_SHORTEST_FRAGMENT: Final = 3
"""A pattern with fewer letters, such as `_%`, is about how names are formed, and means no package."""


class RuleText:
    """The tokens of one rule."""

    def __init__(self, sql: str) -> None:
        self._tokens = user_sql.tokens(sql)
        self._words = ["''" if token.endswith("'") else token.strip('"').lower() for token in self._tokens]
        self._text = " ".join(self._words).replace("==", "=").replace("project in ( :project )", "project = :project")
        self._selects = re.split(r"\b(?:union|intersect|except)\b", " ".join(_outside_brackets(self._text.split())))

    @property
    def texts(self) -> list[str]:
        """The quoted texts."""
        return [token for token in self._tokens if token.endswith("'")]

    def has_word(self, *words: str) -> bool:
        """Whether it has one of these keywords or names."""
        return not set(words).isdisjoint(self._words)

    def has_parameter(self, name: str) -> bool:
        return f":{name}" in self._tokens

    @property
    def project_operators(self) -> set[Operator | None]:
        """How it compares the column `project` with `:project`. None stands for any other use of that parameter."""
        return {_OPERATORS.get(left) or _OPERATORS.get(right) for left, right in _COMPARISON.findall(self._text)}

    @property
    def is_narrowed(self) -> bool:
        """Whether `:project` plainly chooses the projects that it reads.

        Each outermost SELECT must then have `project = :project`, or the same with LIKE, among the terms that its
        WHERE joins with AND. And nothing may ask for other projects.
        """
        asks_for_others = re.search(r"\bproject (?:<>|!=|not|is not)\s", self._text)
        return (
            self.project_operators in ({Operator.EQUALS}, {Operator.LIKE})
            and not asks_for_others
            and all(map(_narrows, self._selects))
        )

    @property
    def project_columns(self) -> set[str]:
        """The names under which its rows may have their project."""
        return {"project", *re.findall(rf"(?:select|distinct|,) {_COLUMN} (?:as )?(\w+)(?= ,| from\b)", self._text)}

    @property
    def selects_project(self) -> bool:
        """Whether the project goes into its rows, if only as a part of a value."""
        return any("project" in columns.split() for columns in re.findall(r"\bselect (.*?) from\b", self._text))


def _outside_brackets(words: Iterable[str]) -> Iterator[str]:
    """Yields the words outside any brackets, so that each outermost pair is left empty."""
    depth = 0
    for word in words:
        depth -= word == ")"
        if not depth:
            yield word
        depth += word == "("


def _narrows(select: str) -> bool:
    where = _WHERE.search(select.strip())
    if where is None or "or" in where[1].split():
        return False
    return any(_PLAIN_TERM.fullmatch(term) for term in where[1].split(" and "))


def names_in(texts: Iterable[str]) -> set[str]:
    """The dotted names in some texts. Where a name is cut short by the `%` of a pattern, it is a glob too."""
    names: set[str] = set()
    for text in texts:
        for name in _NAME.findall(re.sub(r"[\\!^#$|~](?=_)", "", text)):  # An escaped underscore is a plain one.
            names.update(part.strip(".") for part in name.split("%"))
            # `%client%` is about any name, and `%requests.%` about a package.
            is_loose = name.startswith("%") and "." not in name
            if not is_loose and sum(map(str.isalnum, name.partition(".")[0])) >= _SHORTEST_FRAGMENT:
                names.add(name.replace("%", "*"))
    return names - {""}
