"""Turns paths and manifests into jobs."""
