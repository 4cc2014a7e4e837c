"""What the `uses` view leaves out."""

from typing import Final

UNTRACKED_MODULES: Final = frozenset({"builtins", "typing", "typing_extensions", "mypy_extensions"})
"""Nearly all code uses their definitions, so only `occurrences` lists that."""
