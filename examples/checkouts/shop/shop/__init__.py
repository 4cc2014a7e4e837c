"""A shop, for the tutorial."""
