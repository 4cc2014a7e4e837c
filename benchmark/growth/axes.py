"""The three ways in which an index grows, and the loading of one to a size."""

import tempfile
from contextlib import closing
from pathlib import Path
from typing import Final, NamedTuple

from benchmark.growth.copies import original
from benchmark.growth.sources import EDIT, PACKAGE, RELEASE
from typeindex.db.database import Database
from typeindex.ingest.inputs.kinds import Job, ScannedInput
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.parallel.task import run_jobs
from typeindex.ingest.records import Options
from typeindex.source.workspace import Workspace

SMALL: Final = 10
LARGE: Final = 100


class Axis(NamedTuple):
    """What grows. Every index also has the library as a project, with `shapes@old` and `shapes@new` as its history."""

    name: str
    marks: tuple[str, ...]
    """Those that differ from one copy of the application to the next."""
    is_history: bool = False
    """The copies are snapshots of the project `p0`, and not the projects `p0`, `p1` and so on."""


AXES: Final = (
    Axis("projects", (PACKAGE,)),
    Axis("versions", (EDIT, RELEASE)),
    Axis("snapshots", (EDIT,), is_history=True),
)


def load(target: str, axis: Axis, size: int) -> None:
    """Copy 0 is the current snapshot of `p0`, with the label `now`, at every size."""
    with closing(Database(target)) as database, tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "checkout")
        for release in ("old", "new"):
            options = Options(label=release, make_current=release == "old", is_library=True)
            _add(database, "shapes", original(release).copy(folder, {}), options)
        for number in reversed(range(size)) if axis.is_history else range(size):
            workspace = original("app").copy(folder, dict.fromkeys(axis.marks, number))
            project = "p0" if axis.is_history else f"p{number}"
            _add(database, project, workspace, Options(label=None if number else "now"))


def _add(database: Database, project: str, workspace: Workspace, options: Options) -> None:
    job = Job(ScannedInput(workspace), project, ProjectName(project, is_default=False), options)
    (result,) = run_jobs(database, [job], 1, None)
    if result.status != "added" or result.errors:
        raise RuntimeError(f"The copy for {project} was not added whole: {result}")
