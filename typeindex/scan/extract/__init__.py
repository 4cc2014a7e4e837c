"""The child process that drives mypy and walks its typed tree. No other code imports mypy."""
