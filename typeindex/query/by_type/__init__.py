"""The questions that find functions by their types: `returns`, `accepts` and `search`."""
