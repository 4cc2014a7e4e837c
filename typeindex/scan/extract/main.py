"""Starts the child process: `python -I main.py LIFELINE FOLDER...`, with a request on stdin and the result on stdout.

LIFELINE is a pipe that closes when the parent ends. The folders hold mypy and what it needs.
"""

import contextlib
import fcntl
import gc
import importlib.util
import os
import pickle
import signal
import sys
import threading
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typeindex.scan.messages import CheckRequest, CheckResult


def main() -> None:
    gc.set_threshold(200_000, 30, 30)  # As mypy does, but before it is imported.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())  # The parent blocks some while it starts this process.
    _die_with_parent(int(sys.argv[1]))
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # mypy and its plugins print.
    sys.path += sys.argv[2:]
    _import_typeindex()
    pickle.dump(_run(pickle.load(sys.stdin.buffer)), results)
    results.flush()
    os._exit(0)  # Freeing mypy's trees takes long, and serves nothing.


def _die_with_parent(lifeline: int) -> None:
    def wait() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=wait, daemon=True).start()
    # Compiled code can keep that thread waiting. On Linux this signal ends the process regardless.
    with contextlib.suppress(OSError):
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)


def _import_typeindex() -> None:
    """Imports typeindex by its file, since the folder around it may be the very project that is scanned."""
    spec = importlib.util.spec_from_file_location("typeindex", Path(__file__).parents[2] / "__init__.py")
    assert spec and spec.loader
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[spec.name])


def _run(request: "CheckRequest") -> "CheckResult":
    from typeindex.scan.messages import MYPY_SERIES, Failed

    advice = f"A scan needs mypy {MYPY_SERIES}: pip install 'mypy=={MYPY_SERIES}.*'"
    try:
        from mypy.version import __version__

        if not __version__.startswith(f"{MYPY_SERIES}."):
            return Failed(f"mypy {__version__} is installed. {advice}")
        from typeindex.scan.extract import driver

        lacking = driver.lacking_internals()
    except ImportError as error:
        return Failed(f"mypy cannot be loaded ({error}). {advice}")
    return Failed(f"this mypy lacks {', '.join(lacking)}. {advice}") if lacking else driver.check(request)


if __name__ == "__main__":
    main()
