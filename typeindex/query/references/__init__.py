"""Who depends on a name, and where: `refs`, `uses`, `calls`, decorators, and the evidence for `impact`."""
