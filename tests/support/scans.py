"""A cold run of mypy takes seconds. So scans start from a checked standard library, and are ingested many times."""

import shutil
import sys
from contextlib import ExitStack, contextmanager
from unittest import mock

from support import mypy_server
from support.mypy_runs import PYTHON, write
from typeindex.ingest.inputs.kinds import Job, ScannedInput
from typeindex.ingest.inputs.plan import Plan
from typeindex.ingest.inputs.projects import ProjectName
from typeindex.ingest.records import Options
from typeindex.ingest.run import run_plan
from typeindex.scan import run
from typeindex.scan.checker import Checker
from typeindex.scan.child import run_child
from typeindex.scan.messages import cache_in
from typeindex.scan.records import ScanRequest

HOST_PYTHON = "{}.{}".format(*sys.version_info)


class CheckedStdlib:
    """The standard library as a scan checks it, once for each of the two Pythons that most tests scan for."""

    home = None
    """A folder that lasts for the whole run."""

    def folder(self, python=HOST_PYTHON):
        """What a scan of an empty module left in its folder."""
        checked = self.home / python
        if not checked.exists():
            request = ScanRequest(write(self.home / "app", {"seed.py": ""}), python=python, use_cache=False)
            with mock.patch.object(run, "Checker", Checker), run.scanning(request) as workspace:
                shutil.copytree(workspace.cache.parents[1], checked, ignore=lambda *_: ["observed"])
        return checked

    def checker(self, order, places, folder, subject):
        """Takes the place of `Checker`. A scan that has no kept cache starts from a copy."""
        python = order.python or HOST_PYTHON
        if python in (HOST_PYTHON, PYTHON) and not cache_in(folder.path).exists():
            shutil.copytree(self.folder(python), folder.path, dirs_exist_ok=True)
        return Checker(order, places, folder, subject)


STDLIB = CheckedStdlib()


def run_forked_child(request, top, libraries, folder, deadline, meanwhile=None):
    """Takes the place of `run_child`. Plugins, time limits and a head start get the real process."""
    if request.config or deadline is not None or meanwhile:
        return run_child(request, top, libraries, folder, deadline, meanwhile)
    return mypy_server.check(request, top)


@contextmanager
def scanned(folder, files, installed=None, python=PYTHON):
    """Gives `add(index, project)`. Its `workspace` has the cache."""
    site = folder / "site-packages"
    site.mkdir(parents=True)
    write(site, installed or {})
    request = ScanRequest(write(folder / "app", files), env=site, python=python, use_cache=False)
    with ExitStack() as stack:
        # A fixture of a wider scope is made before `start_cold` takes effect.
        with mock.patch.object(run, "Checker", STDLIB.checker):
            workspace = stack.enter_context(run.scanning(request))

        def add(index, project="app", label=None):
            name = ProjectName(project, is_default=False)
            job = Job(ScannedInput(workspace), workspace.subject, name, Options(project, label), workspace.scrubbed)
            return run_plan(index._database, Plan([job]), 1, None, None)

        add.workspace = workspace
        yield add
