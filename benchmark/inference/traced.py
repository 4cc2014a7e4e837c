"""The packages whose tests are traced. Each one's source, environment and trace are built once."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Final, NamedTuple

from benchmark.environments import create, unpack_sdist
from benchmark.places import built, say

_PYTEST: Final = "pytest==8.3.4"
_PLUGINS: Final = ("runtime_calls", "runtime_tests")
CALLS: Final = "calls.tsv"
"""The file of a trace that has the function which each call reached."""
TESTS: Final = "tests.tsv"
"""The file of a trace that has the functions which each test ran."""


class Package(NamedTuple):
    """An sdist that has its tests, which need no network."""

    name: str
    version: str
    requirements: str = ""
    """What its tests need, other than pytest."""
    pytest_arguments: str = "tests"

    def __str__(self) -> str:
        return f"{self.name} {self.version}"

    @property
    def pins(self) -> list[str]:
        return [_PYTEST, *self.requirements.split()]

    def source(self) -> Path:
        """The unpacked sdist."""
        return self._built("source", partial(unpack_sdist, self.name, self.version)) / self.name

    def interpreter(self) -> Path:
        """Its environment has what the tests need, and not the package itself."""
        return self._built("environment", lambda folder: create(folder, self.pins)) / "bin/python"

    def trace(self) -> Path:
        """The folder with `CALLS` and `TESTS`."""
        return self._built("traces", self._run_tests)

    def _built(self, part: str, build: Callable[[Path], None]) -> Path:
        return built(f"inference/{self.name}-{self.version}/{part}", build)

    def _run_tests(self, folder: Path) -> None:
        summary = trace_tests(self.source(), self.interpreter(), self.pytest_arguments.split(), folder)
        say(f"{self}: {summary}")


def trace_tests(source: Path, interpreter: Path, arguments: Sequence[str], trace: Path) -> str:
    """Runs pytest in a copy of `source`, so that nothing it leaves is scanned. Gives pytest's summary.

    It writes `CALLS` and `TESTS` into the folder `trace`.
    """
    with tempfile.TemporaryDirectory() as name:
        copy = shutil.copytree(source, Path(name, "project").resolve())
        for plugin in _PLUGINS:
            shutil.copy(Path(__file__).with_name(f"{plugin}.py"), name)
        variables = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(map(str, (copy, copy / "src", name))),
            "PYTHONHASHSEED": "0",
            "RUNTIME_CALLS": str(trace / CALLS),
            "RUNTIME_TESTS": str(trace / TESTS),
        }
        pytest = [str(interpreter), "-m", "pytest", "-q", *(f"-p{plugin}" for plugin in _PLUGINS), *arguments]
        result = subprocess.run(pytest, cwd=copy, env=variables, capture_output=True, text=True)
    # A test that fails, which gives 1, has made true calls all the same.
    if result.returncode not in (0, 1) or not (trace / CALLS).exists():
        raise SystemExit(f"The tests in {source} did not run:\n{result.stdout[-3000:]}{result.stderr[-3000:]}")
    return result.stdout.splitlines()[-1]


_SKIPPED_OF_SQLITE_UTILS: Final = ("cli", "cli_insert", "cli_bulk", "docs", "gis", "hypothesis")

TUNED: Final = (
    Package("sqlparse", "0.5.3"),
    Package("tinydb", "4.8.2", "pyyaml==6.0.2", "tests --override-ini addopts="),
    Package(
        "sqlite-utils",
        "3.38",
        "click==8.1.7 click-default-group==1.2.4 pluggy==1.5.0 python-dateutil==2.9.0.post0 sqlite-fts4==1.0.3"
        " tabulate==0.9.0",
        " ".join(["tests", *(f"--ignore tests/test_{name}.py" for name in _SKIPPED_OF_SQLITE_UTILS)]),
    ),
    Package(
        "django-filter",
        "24.3",
        "django==5.1.4 djangorestframework==3.15.2 pytest-django==4.9.0 pytz==2024.2",
        "tests --ds tests.settings",
    ),
    Package(
        "empyrical-reloaded",
        "0.5.11",
        "bottleneck==1.4.2 numpy==2.1.3 pandas==2.2.3 parameterized==0.9.0 pytz==2024.2 scipy==1.14.1",
        "tests --override-ini addopts=",
    ),
    Package("markdown", "3.7", "pyyaml==6.0.2", "tests --ignore tests/test_syntax/extensions/test_md_in_html.py"),
    Package(
        "django-guardian",
        "2.4.0",
        "django==3.2.25 django-environ==0.11.2 mock==5.1.0 pytest-django==4.9.0",
        "guardian --ds guardian.testapp.testsettings",
    ),
    Package("pandas-schema", "0.3.6", "numpy==1.26.4 packaging==24.2 pandas==1.5.3", "test --import-mode importlib"),
)
"""Inference was developed on these, so their figures flatter it."""
UNTRIED: Final = (
    Package("petl", "1.7.15", "", "petl/test/transform petl/test/util --override-ini addopts="),
    Package(
        "django-treebeard", "4.7.1", "django==4.2.16 pytest-django==4.9.0", "treebeard --ds treebeard.tests.settings"
    ),
    Package(
        "alphalens-reloaded",
        "0.4.5",
        "empyrical-reloaded==0.5.11 ipython==8.30.0 matplotlib==3.9.3 numpy==1.26.4 pandas==2.1.4 parameterized==0.9.0"
        " scipy==1.14.1 seaborn==0.13.2 statsmodels==0.14.4",
        "tests/test_performance.py tests/test_utils.py",
    ),
)
"""Packages that are chosen once the code is finished. One that leads to a change of the code moves to `TUNED`."""
