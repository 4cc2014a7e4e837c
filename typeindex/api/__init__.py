"""`Index`: the one door to an index, for programs and for our own commands, pages and tools alike."""
