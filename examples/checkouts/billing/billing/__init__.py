"""Billing, for the tutorial."""
