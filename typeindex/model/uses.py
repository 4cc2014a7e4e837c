"""What a scan learns of the code inside a module."""

from typing import Final, NamedTuple

UNTRACKED_MODULES: Final = frozenset({"builtins", "typing", "typing_extensions", "mypy_extensions"})
"""mypy records no uses of their definitions."""


class Use(NamedTuple):
    user_fullname: str
    used: str
