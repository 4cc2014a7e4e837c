"""Which entries of an input count as a snapshot's modules."""
