"""The questions that look at one name: `find`, `show` and the class hierarchy."""
