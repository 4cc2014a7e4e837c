"""The values that the questions' options take. The command line lists them without importing a question."""

from typing import Final, Literal, get_args

from typeindex.model.nodes import SYMBOL_KINDS

Match = Literal["exact", "union", "hierarchy", "nested"]
MATCHES: Final[tuple[Match, ...]] = get_args(Match)
"""The ways in which a type can match, closest first."""
Level = Literal["project", "package", "module"]
LEVELS: Final[tuple[Level, ...]] = get_args(Level)
Confidence = Literal["high", "medium", "low"]
CONFIDENCES: Final[tuple[Confidence, ...]] = get_args(Confidence)
"""The levels of confidence, surest first."""
MODULE: Final = "module"
KINDS: Final = (*SYMBOL_KINDS, MODULE)
"""The kinds of what `find` lists."""
