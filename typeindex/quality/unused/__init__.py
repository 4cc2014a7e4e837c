"""`unused`: the first-party definitions that no indexed project names."""
