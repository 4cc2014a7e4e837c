"""The section on `scan --deps`: an unchanged scan of a small web application, against release 0.2.0."""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from benchmark.databases import Databases
from benchmark.measure import measure, typeindex
from benchmark.places import HOME
from benchmark.release import RELEASE, source_at
from benchmark.table import Row, compared

_ROUNDS: Final = 15
_PINS: Final = {
    "alembic": "1.12.1",
    "celery": "5.3.6",
    "flask": "3.0.0",
    "gunicorn": "21.2.0",
    "httpx": "0.27.2",
    "pydantic": "2.7.4",
    "pytest": "8.3.3",
    "redis": "5.0.1",
    "requests": "2.31.0",
    "sqlalchemy": "2.0.23",
}
_APPLICATION: Final = "import flask, redis, requests, sqlalchemy\n\napp = flask.Flask(__name__)\n"


def _unchanged_seconds(databases: Databases, requirements: str) -> list[float]:
    """Today's and the release's, each with an index and a cache folder of its own. They take turns."""
    with tempfile.TemporaryDirectory() as name:
        (project := Path(name, "shop")).mkdir()
        (project / "app.py").write_text(_APPLICATION)
        (project / "requirements.txt").write_text(requirements)
        sides = [
            (
                typeindex(databases.new(), "scan", project, "--deps"),
                {**os.environ, "PYTHONPATH": str(source), "TYPEINDEX_CACHE_DIR": f"{name}/cache-{number}"},
            )
            for number, source in enumerate((HOME.parent, source_at(RELEASE)))
        ]

        def one_round() -> list[float]:
            return [measure(scan, Path(name), watch_memory=False, variables=own).seconds for scan, own in sides]

        one_round()
        time.sleep(2)  # A scan trusts the times only of files that have settled.
        one_round()
        return list(map(statistics.median, zip(*(one_round() for _ in range(_ROUNDS)), strict=True)))


def rows(databases: Databases) -> Iterator[Row]:
    kinds = {"pinned": "\n".join(map("==".join, _PINS.items())), "unpinned": "\n".join(_PINS)}
    for kind, requirements in kinds.items():
        today, then = _unchanged_seconds(databases, requirements)
        yield compared(
            f"An unchanged `scan --deps`, {kind}, against release 0.2.0", databases.name, today, then, "s", 1
        )
