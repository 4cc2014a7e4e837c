"""Dependencies without an environment: wheels that are fetched, unpacked once and shared. Nothing is ever built."""

from typeindex.scan.dependencies.run import Installed, fetch_declared, install

__all__ = ["Installed", "fetch_declared", "install"]
