"""The child process of a scan: it drives mypy and walks its typed tree. No other code imports mypy."""
