"""The rules of `diff`, by subject."""
