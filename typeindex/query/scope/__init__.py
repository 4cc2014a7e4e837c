"""Which snapshots a question covers, and which projects each result is in."""
