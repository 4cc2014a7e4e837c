"""A cold run of mypy takes seconds, so tests ingest one scan many times."""

from contextlib import contextmanager

from support.mypy_runs import PYTHON, write
from typeindex.ingest.records import Options
from typeindex.ingest.run import ingest_scanned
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
            options = Options(project, label, None, None, True, False, ())
            return ingest_scanned(index._database, workspace, options, 1, None)

        add.workspace = workspace
        yield add
