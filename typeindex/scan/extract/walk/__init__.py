"""Turns the typed tree of one module into its occurrences, calls, arguments, decorations and uses."""

import mypy.types  # noqa: F401 (mypy's modules import each other, and only some orders work)
