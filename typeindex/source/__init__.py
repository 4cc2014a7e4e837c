"""What files on disk say and a cache does not: lines, defaults and versions. Files are parsed, never imported."""
