"""From the names that users write to definitions."""
