"""The syntax of a module that names nothing. The `constructs` view describes each field."""

from typing import Final, NamedTuple

COMMENT: Final = "Comment"
EXPRESSIONS: Final = (
    *("Await", "BoolOp", "DictComp", "GeneratorExp", "IfExp", "JoinedStr", "Lambda", "ListComp", "NamedExpr"),
    *("SetComp", "Yield", "YieldFrom"),
)
"""The expressions that are constructs, as `ast` names them. Names, calls and operators are occurrences."""
MARKERS: Final = ("TODO", "FIXME", "XXX", "HACK")


class Construct(NamedTuple):
    """A statement, an expression or a comment. `parent` is a position in the module's list of them."""

    line: int
    end_line: int
    kind: str
    detail: str | None
    parent: int | None
    part: str | None
    function: str | None
    """The path of the outermost function within its module."""
    function_line: int | None
    depth: int
    statements: int | None
    passed_to: str | None
