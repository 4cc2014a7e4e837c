"""The dashboard: read-only pages over `Index`."""
