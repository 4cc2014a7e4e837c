"""What pyrefly's SCIP index of some code costs."""

from collections.abc import Callable, Iterable
from pathlib import Path

from benchmark import environments
from benchmark.measure import Command
from benchmark.scip import index_command
from typeindex.source.declared.markers import HOST_PYTHON


def cost_of_index(folder: Path, sites: Iterable[Path], cost: Callable[[Command, Path], float]) -> float:
    """Of all the code in `folder`, on all cores. `cost` runs a command in a folder, and must accept status 1."""
    pyrefly = environments.python("pyrefly").with_name("pyrefly")
    result = cost(index_command(pyrefly, folder, sites, ".", HOST_PYTHON, threads=0), folder)
    if not (folder / "index.scip").exists():
        raise SystemExit(f"pyrefly wrote no index in {folder}.")
    return result
