"""A program that runs pip once for each line of its input, since starting pip takes longer than most downloads.

A line is a JSON list of arguments, and is answered with a JSON list of pip's exit status and its words.
The program runs isolated, so it imports nothing from typeindex.
"""

import io
import json
import logging
import runpy
import sys
import traceback
from contextlib import redirect_stderr, redirect_stdout
from typing import Any


def refuse_builds(event: str, arguments: tuple[Any, ...]) -> None:
    """`--only-binary` does not cover a URL in pip's own constraints.

    A build starts Python, or runs in the folder of the source. What pip starts to learn the platform does neither.
    """
    if event == "subprocess.Popen":
        program, _, folder, _ = arguments
        if folder is not None or program == sys.executable:
            raise PermissionError("it is not a wheel, and typeindex builds nothing")


def run_pip(arguments: list[str]) -> tuple[object, str]:
    sys.argv = ["pip", *arguments]
    status: object = 1
    with redirect_stdout(io.StringIO()) as said, redirect_stderr(said):
        try:
            runpy.run_module("pip", run_name="__main__", alter_sys=True)
        except SystemExit as stop:
            status = stop.code
        except Exception:
            traceback.print_exc()
    # Or the next run would write its first lines to this one's log, and make its folder again.
    logging.basicConfig(handlers=[logging.NullHandler()], force=True)
    return status, said.getvalue()


def main() -> None:
    # pip may be in the user's site folder, which an isolated Python leaves out.
    sys.path.append(sys.argv[1])
    sys.addaudithook(refuse_builds)
    for line in sys.stdin:
        sys.stdout.write(json.dumps(run_pip(json.loads(line))) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
