"""Dependencies without an environment: releases that are fetched, unpacked once and shared. Nothing is ever built."""
