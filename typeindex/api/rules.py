"""The rules of `check` as text. This needs no index, and so loads sooner than `Index.internal`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from typeindex.quality.check import read_rules


def rule_texts(paths: Iterable[Path], examples: Sequence[str]) -> list[str]:
    """The SQL of the rules that `Index.check` would run."""
    return [rule.sql for rule in read_rules(paths, examples)]
