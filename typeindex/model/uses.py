"""What the `uses` view leaves out."""

from typing import Final

UNTRACKED_MODULES: Final = frozenset({"builtins", "typing", "typing_extensions", "mypy_extensions"})
"""The modules whose definitions nearly all code uses. Only `occurrences` lists those uses."""
