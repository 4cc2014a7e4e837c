"""Decides which files a scan checks, and what their modules are called. Everything is read as data."""

from typeindex.scan.layout.checkout import find_layout
from typeindex.scan.layout.entry_points import find_entry_points
from typeindex.scan.layout.installed import installed_layout, package_layout
from typeindex.scan.layout.settings import is_test

__all__ = ["find_entry_points", "find_layout", "installed_layout", "is_test", "package_layout"]
