"""Starts the child process that runs mypy, with none of the project's code within its reach."""

import os
import pickle
import signal
import site
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path
from subprocess import PIPE
from typing import Final

from typeindex.errors import InputError
from typeindex.scan.kept import CheckFolder
from typeindex.scan.messages import CheckRequest, CheckResult, cache_in
from typeindex.scan.records import Meanwhile, RunningCheck
from typeindex.scan.spool import spooling

_MAIN: Final = Path(__file__).parent / "extract" / "main.py"
_MYPY_NEEDS: Final = ("mypy", "mypy_extensions", "typing_extensions", "pathspec", "librt", "ast_serialize")


class ChildError(Exception):
    """The child ended without a result, so what it wrote cannot be trusted."""


class CrashError(ChildError):
    """A signal ended the child, as when it runs out of stack."""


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
    request: CheckRequest,
    top: Path,
    libraries: Sequence[str],
    folder: CheckFolder,
    deadline: float | None,
    meanwhile: Meanwhile | None = None,
) -> CheckResult:
    """Runs mypy once, and returns its result.

    `deadline` is by `time.monotonic`. Raises `subprocess.TimeoutExpired` when it has passed.
    """
    with spooling(folder.path) if meanwhile else nullcontext() as spool, _started(request, top, libraries) as child:
        if meanwhile and spool:
            blanked = frozenset(map(Path, request.blanked))
            modules = {module: top / file for file, module in request.sources.items() if top / file not in blanked}
            ends_within = partial(_ends_within, child)
            cache = cache_in(folder.path)
            meanwhile(RunningCheck(top, cache, modules, blanked, spool.take, spool.has_new_libraries, ends_within))
        stdout, stderr = child.communicate(timeout=None if deadline is None else max(deadline - time.monotonic(), 0))
    output = stderr.decode(errors="replace")
    if child.returncode == 0 and stdout:
        result: CheckResult = pickle.loads(stdout)
        folder.require_space(f"{output}{result}")
        return result
    folder.require_space(output)
    if child.returncode == -signal.SIGKILL:
        raise ChildError("mypy was killed, perhaps because memory ran out")
    if child.returncode < 0:
        raise CrashError(f"mypy crashed ({signal.strsignal(-child.returncode)})")
    raise ChildError(": ".join([f"mypy ended with status {child.returncode}", *output.strip().splitlines()[-1:]]))


@contextmanager
def _started(request: CheckRequest, top: Path, libraries: Sequence[str]) -> Iterator[subprocess.Popen[bytes]]:
    """Starts the child, and hands it the request. It is killed if it outlasts the context."""
    lifeline, held = os.pipe()
    # `-I` keeps the project and PYTHONPATH off the path, and `-S` leaves `.pth` files unread.
    command = [sys.executable, "-I", "-B", *(() if request.config else ("-S",)), str(_MAIN), str(lifeline), *libraries]
    variables = {name: value for name, value in os.environ.items() if not name.startswith("MYPY")}
    # A signal that ended this process inside `Popen` would leave nobody to kill the child.
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
    try:
        with subprocess.Popen(
            command, cwd=top, env=variables, stdin=PIPE, stdout=PIPE, stderr=PIPE, pass_fds=[lifeline]
        ) as child:
            try:
                signal.pthread_sigmask(signal.SIG_SETMASK, blocked)
                assert child.stdin
                with suppress(BrokenPipeError), child.stdin:  # A child that ended at once has said why.
                    child.stdin.write(pickle.dumps(request))
                child.stdin = None
                yield child
            finally:
                child.kill()
    finally:
        os.close(lifeline)
        os.close(held)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


def _ends_within(child: subprocess.Popen[bytes], seconds: float) -> bool:
    """Waits for the child, and tells whether it ended in time. Its output is kept for the next `communicate`."""
    with suppress(subprocess.TimeoutExpired):
        if child.poll() is None:
            child.communicate(timeout=seconds)
    return child.returncode is not None
