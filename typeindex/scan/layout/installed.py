"""The layout of a package in a site folder."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from typeindex.errors import InputError
from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.scan.layout.groups import find_groups
from typeindex.scan.layout.imports import WrittenImports
from typeindex.scan.layout.listing import FileListing
from typeindex.scan.layout.naming import beside_stubs, groups_with_plain_names, name_files
from typeindex.scan.layout.paths import TOP, has_init
from typeindex.scan.layout.roots import Claim, Roots
from typeindex.scan.records import Layout
from typeindex.source.files import absolute, is_folder, is_regular


def package_layout(package: str, sites: Sequence[Path]) -> Layout:
    """The layout of a package, written as in an import, in the first of the site folders that has it."""
    first, *rest = package.split(".")
    if not all(part.isidentifier() for part in (first, *rest)):
        raise InputError(f"{package!r} is not a package's name. Write it as in an import, such as 'yaml'.")
    # The real modules come before a stubs-only package, which would hide them from mypy.
    for top_name in (first, f"{first}-stubs"):
        folder = Path(top_name, *rest)
        for site in sites:
            files = [file for suffix in PYTHON_SUFFIXES[::-1] if is_regular(site / (file := Path(f"{folder}{suffix}")))]
            listing = FileListing(absolute(site))
            if files and not has_init(site / folder):
                listing.add(files[0])
            elif is_folder(site / folder):
                listing.add(folder)
            if listing.files:
                return _layout(listing)
    searched = ", ".join(map(str, sites))
    raise InputError(f"{package}: no such package with Python files in {searched}. Name its environment with `env=`.")


def installed_layout(site: Path, files: Iterable[str], further_roots: Sequence[Path] = ()) -> Layout:
    """The layout of one distribution.

    `files` are those of a distribution's RECORD. Its `.pth` files add the `further_roots`, which lie in `site`.
    """
    listing = FileListing(absolute(site))
    for file in sorted({Path(name) for name in files if name.endswith(PYTHON_SUFFIXES)}):
        # A RECORD also lists scripts and data, which are installed outside the site folder.
        if not file.is_absolute() and ".." not in file.parts:
            listing.add_file(file, is_regular(site / file))
    listing.packages.update(file.parent for file in listing.files if file.stem == "__init__")
    return _layout(listing, [root.relative_to(site) for root in further_roots])


def _layout(listing: FileListing, further_roots: Sequence[Path] = ()) -> Layout:
    roots, imports = Roots(dict.fromkeys((TOP, *further_roots), Claim.GIVEN)), WrittenImports(listing)
    groups = find_groups(listing, roots, imports)
    files = name_files(groups, groups_with_plain_names(groups, listing, roots, imports))
    return Layout(
        listing.top,
        files,
        tuple(roots.claims),
        problems=tuple(listing.problems),
        beside_stubs=beside_stubs(listing, files),
    )
