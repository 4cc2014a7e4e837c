"""What pyrefly's SCIP index of some code costs."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from benchmark import environments
from benchmark.measure import Command
from benchmark.scip import index_command


def cost_of_index(folder: Path, sites: Iterable[Path], cost: Callable[[Command, Path], float]) -> float:
    """Of all the code in `folder`, on all cores. `cost` runs a command in a folder, and must accept status 1."""
    pyrefly, python = environments.python("pyrefly").with_name("pyrefly"), "{}.{}".format(*sys.version_info)
    result = cost(index_command(pyrefly, folder, sites, ".", python, threads=0), folder)
    if not (folder / "index.scip").exists():
        raise SystemExit(f"pyrefly wrote no index in {folder}.")
    return result
