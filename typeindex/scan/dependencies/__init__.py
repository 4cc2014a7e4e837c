"""Dependencies without an environment: wheels that are fetched, unpacked once and shared. Nothing is ever built."""
