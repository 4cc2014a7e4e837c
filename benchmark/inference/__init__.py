"""The section on inference, and its oracle: the calls that really run in packages' own tests."""
