"""Turns the typed tree of one module into its occurrences, calls, arguments, decorations and uses."""
