"""A cold run of mypy takes seconds, so tests ingest one scan many times."""

from contextlib import contextmanager

from support.mypy_runs import PYTHON, write
from typeindex.ingest.inputs.kinds import Job, ScannedInput
from typeindex.ingest.inputs.plan import Plan
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.records import Options
from typeindex.ingest.run import run_plan
from typeindex.scan.records import ScanRequest
from typeindex.scan.run import scanning


@contextmanager
def scanned(folder, files, installed=None):
    """Gives `add(index, project)`. Its `workspace` has the cache."""
    site = folder / "site-packages"
    site.mkdir()
    write(site, installed or {})
    with scanning(ScanRequest(write(folder / "app", files), env=site, python=PYTHON)) as workspace:

        def add(index, project="app", label=None):
            name = ProjectName(project, is_default=False)
            job = Job(ScannedInput(workspace), workspace.subject, name, Options(project, label), workspace.scrubbed)
            return run_plan(index._database, Plan([job]), 1, None, None)

        add.workspace = workspace
        yield add
