"""Runs mypy in forks of one process, since importing it takes longer than most tests' checks.

Each run has a process of its own, which has imported mypy and done nothing else. As a script, this is that server.
"""

import gc
import json
import os
import pickle
import subprocess
import sys
import tempfile
import threading
from functools import cache
from pathlib import Path

_one_at_a_time = threading.Lock()


def run(folder, arguments):
    """Gives the exit status, stdout and stderr of `mypy ARGUMENTS` in the folder."""
    return _ask("mypy", folder, list(map(str, arguments)))


def check(request, folder):
    """Gives the result that a scan's child process would give for a `CheckRequest`."""
    status, stdout, stderr = _ask("scan", folder, pickle.dumps(request).hex())
    assert status == 0, f"A test in which the child process fails needs the mark `real_child`.\n{stderr}"
    return pickle.loads(bytes.fromhex(stdout))


def _ask(job, folder, argument):
    with _one_at_a_time:
        server = _server(os.getpid())
        try:
            order = [job, str(Path(folder).absolute()), argument, dict(os.environ)]
            print(json.dumps(order), file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())
        except BaseException:
            _server.cache_clear()  # Its late answer must not be taken for the next run's.
            raise


@cache
def _server(_client_pid):
    """A forked client gets a server of its own. It ends when its input does, and so with the tests."""
    command = [sys.executable, "-P", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/")


def _serve():
    from mypy.__main__ import console_entry

    from typeindex.scan.extract import driver

    def run_mypy(arguments):
        sys.argv = ["mypy", *arguments]
        sys.exit(console_entry())

    def scan(request):
        results = os.dup(1)
        os.dup2(2, 1)  # mypy prints.
        gc.set_threshold(200_000, 30, 30)
        with os.fdopen(results, "w") as file:
            file.write(pickle.dumps(driver.check(pickle.loads(bytes.fromhex(request)))).hex())
        os._exit(0)

    gc.freeze()  # A fork would otherwise copy each page that a collection touches.
    for line in sys.stdin:
        job, folder, argument, variables = json.loads(line)
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            if not (child := os.fork()):
                os.dup2(stdout.fileno(), 1)
                os.dup2(stderr.fileno(), 2)
                os.chdir(folder)
                os.environ.clear()
                os.environ.update(variables)
                {"mypy": run_mypy, "scan": scan}[job](argument)
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            stdout.seek(0)
            stderr.seek(0)
            print(json.dumps([status, stdout.read(), stderr.read()]), flush=True)


if __name__ == "__main__":
    _serve()
