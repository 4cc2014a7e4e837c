"""Follows a name through a chain of re-exports.

mypy points a re-export straight at the definition. Chains still form when cache entries are of different ages,
and among the imports of source files.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple


class ChainEnd(NamedTuple):
    """The last name of a chain of re-exports, and why the chain ends there."""

    name: str
    reason: Literal["module", "circle", "not re-exported"]
    """A name that is not re-exported is defined or absent: the caller looks it up."""


def follow_reexports(name: str, target_of: Callable[[str], str | None], is_module: Callable[[str], object]) -> ChainEnd:
    """`target_of` gives the name that a re-export points at, and None for a definition or an unknown name.

    A target that is a module ends the chain, even if its package binds the same name. The first name is not a target,
    so there the binding hides the module, as in Python. A circle ends at the first name that comes twice.
    """
    seen = {name}
    while (target := target_of(name)) is not None:
        if is_module(target):
            return ChainEnd(target, "module")
        if target in seen:
            return ChainEnd(target, "circle")
        seen.add(name := target)
    return ChainEnd(name, "not re-exported")
