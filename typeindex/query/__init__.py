"""Questions as SQL. Each is a small module that builds statements and returns records."""
