"""Runs mypy's command line in forks of one process, since importing mypy takes longer than most tests' checks.

Each run has a process of its own, which has imported mypy and done nothing else. As a script, this is that server.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path


def run(folder, arguments):
    """Gives the exit status, stdout and stderr of `mypy ARGUMENTS` in the folder."""
    server = _server()
    try:
        order = [str(Path(folder).absolute()), list(map(str, arguments)), dict(os.environ)]
        print(json.dumps(order), file=server.stdin, flush=True)
        return json.loads(server.stdout.readline())
    except BaseException:
        _server.cache_clear()  # Its late answer must not be taken for the next run's.
        raise


@cache
def _server():
    """It ends when its input does, and so with the tests."""
    command = [sys.executable, "-P", __file__]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/")


def _serve():
    import mypy.build  # noqa: F401
    from mypy.__main__ import console_entry

    for line in sys.stdin:
        folder, arguments, variables = json.loads(line)
        with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
            if not (child := os.fork()):
                os.dup2(stdout.fileno(), 1)
                os.dup2(stderr.fileno(), 2)
                os.chdir(folder)
                os.environ.clear()
                os.environ.update(variables)
                sys.argv = ["mypy", *arguments]
                sys.exit(console_entry())
            status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            stdout.seek(0)
            stderr.seek(0)
            print(json.dumps([status, stdout.read(), stderr.read()]), flush=True)


if __name__ == "__main__":
    _serve()
