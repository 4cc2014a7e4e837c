"""Pins the views' SQL to a revision. A database gets new views only when its revision changes."""

import hashlib

from sqlalchemy.dialects import postgresql, sqlite

from support import ROOT
from typeindex.db.views import all_views

PINS = ROOT / "tests/data/released/view_digests.txt"


def views_digest():
    digest = hashlib.sha256()
    for view in sorted(all_views(), key=lambda view: view.name):
        for dialect in (sqlite.dialect(), postgresql.dialect()):
            sql = str(view.query.compile(dialect=dialect, compile_kwargs={"literal_binds": True}))
            digest.update(f"{view.name} {' '.join(sql.split())}\n".encode())
    return digest.hexdigest()


def pinned(path=PINS):
    return dict(line.split() for line in path.read_text("utf-8").splitlines())


def pin(revision, released, path=PINS):
    """`released` has the digest for each revision that a release had."""
    digest = views_digest()
    if released.get(revision, digest) != digest:
        raise SystemExit(
            f"Revision {revision} is released, so databases that have it would keep their old views. "
            "Add a migration, and raise REVISION in typeindex/db/tables.py."
        )
    pins = released | {revision: digest}
    path.write_text("".join(f"{name} {pins[name]}\n" for name in sorted(pins)), "utf-8")
