"""Measures typeindex against its targets. `scripts/benchmark` runs it; docs/performance.md has the method."""
