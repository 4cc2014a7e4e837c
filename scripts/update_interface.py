"""Append what is newly offered to tests/data/interface.txt, and pin the views' SQL to the newest revision.

It removes no line, and refuses to pin other SQL to a revision that was released.
"""

import sys
from importlib import import_module
from pathlib import Path

from typeindex.db.tables import REVISION


def main() -> None:
    # The tests' helpers have no annotations, so they are imported out of mypy's sight.
    sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))
    interface = import_module("support.interface")
    released = import_module("support.released").released_view_digests()
    import_module("support.view_digests").pin(REVISION, released)
    lines = interface.not_within(interface.offered_today(), interface.read_listing())
    with interface.LISTING.open("a", encoding="utf-8") as listing:
        listing.writelines(f"{line}\n" for line in lines)
    print(*lines, f"New lines: {len(lines)}. The views are pinned to revision {REVISION}.", sep="\n")


if __name__ == "__main__":
    main()
