"""Starts the child process that runs mypy, with none of the project's code within its reach."""

import os
import pickle
import signal
import site
import subprocess
import sys
import time
from collections.abc import Sequence
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.scan.kept import CheckFolder
from typeindex.scan.messages import CheckOrder, CheckResult

_MAIN: Final = Path(__file__).parent / "extract" / "main.py"
_MYPY_NEEDS: Final = ("mypy", "mypy_extensions", "typing_extensions", "pathspec", "librt", "ast_serialize")


class ChildError(Exception):
    """The child ended without a result, so what it wrote cannot be trusted."""


def mypy_folders(top: Path) -> list[str]:
    """Where this Python finds mypy and what it needs, passing over the current folder and the project's."""
    installed = {Path(folder).resolve() for folder in (*site.getsitepackages(), site.getusersitepackages())}
    here, project = Path.cwd(), top.resolve()
    paths = [Path(entry).resolve() for entry in sys.path]
    safe = [str(path) for path in paths if path in installed or not (path == here or path.is_relative_to(project))]
    specs = [PathFinder.find_spec(name, safe) for name in _MYPY_NEEDS]
    if specs[0] is None:
        raise InputError(f"{top}: mypy is found only inside the project, whose code a scan does not run.")
    places = [place for spec in specs if spec for place in spec.submodule_search_locations or [str(spec.origin)]]
    holders = {str(Path(place).parent) for place in places}
    return [folder for folder in dict.fromkeys(safe) if folder in holders]


def run_child(
    order: CheckOrder, top: Path, libraries: Sequence[str], folder: CheckFolder, deadline: float | None
) -> CheckResult:
    """`deadline` is by `time.monotonic`. Raises `subprocess.TimeoutExpired` when it has passed."""
    lifeline, held = os.pipe()
    # `-I` keeps the project and PYTHONPATH off the path, and `-S` leaves `.pth` files unread.
    command = [sys.executable, "-I", "-B", *(() if order.config else ("-S",)), str(_MAIN), str(lifeline), *libraries]
    try:
        ended = subprocess.run(
            command,
            cwd=top,
            env={name: value for name, value in os.environ.items() if not name.startswith("MYPY")},
            input=pickle.dumps(order),
            capture_output=True,
            pass_fds=[lifeline],
            timeout=None if deadline is None else max(deadline - time.monotonic(), 0),
        )
    finally:
        os.close(lifeline)
        os.close(held)
    said = ended.stderr.decode(errors="replace")
    if ended.returncode == 0 and ended.stdout:
        result: CheckResult = pickle.loads(ended.stdout)
        folder.require_space(f"{said}{result}")
        return result
    folder.require_space(said)
    if ended.returncode == -signal.SIGKILL:
        raise ChildError("mypy was killed, perhaps because memory ran out")
    if ended.returncode < 0:
        raise ChildError(f"mypy crashed ({signal.strsignal(-ended.returncode)})")
    raise ChildError(": ".join([f"mypy ended with status {ended.returncode}", *said.strip().splitlines()[-1:]]))
