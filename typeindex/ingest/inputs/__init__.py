"""Paths and manifests into jobs."""
