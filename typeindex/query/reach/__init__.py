"""`reach`: the entry points from which running can get to a definition, found by searching backwards from it."""
