"""Who depends on a name: `refs`, `uses`, and the evidence for `impact`."""
