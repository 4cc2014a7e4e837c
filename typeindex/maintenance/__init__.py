"""Looking after an index: removing snapshots, freeing rows, and checking its invariants."""
