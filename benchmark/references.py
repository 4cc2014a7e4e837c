"""The section on occurrences: whether they agree with pyrefly and with the source, and what the walk costs."""

import multiprocessing
import re
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from typing import Final

from benchmark.environments import create, site_packages
from benchmark.places import built, say
from benchmark.scip import PYREFLY, PeerReference, pyrefly_references
from benchmark.table import Row, compared
from typeindex.model.code import ModuleCode, Occurrence

PACKAGES: Final = {"httpx": "0.28.1", "rich": "14.1.0", "jinja2": "3.1.6"}
_PYTHON: Final = "3.11"
_LEAST_AGREEMENT: Final = 0.97
_MOST_ADDED_TIME: Final = 0.3


def rows() -> Iterator[Row]:
    """No database takes part."""
    interpreter = built("environments/references", _install) / "bin/python"
    site = site_packages(interpreter)
    for package, version in PACKAGES.items():
        with tempfile.TemporaryDirectory() as name:
            folder, subject = Path(name), f"{package} {version}"
            shutil.copytree(site / package, folder / package)
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as child:
                code, walk_seconds, mypy_seconds = child.submit(_extract, folder, package, interpreter).result()
            theirs = pyrefly_references(interpreter.with_name("pyrefly"), folder, site, package, _PYTHON)
            lines = {path: re.split(r"\r\n?|\n", (folder / path).read_text("utf-8-sig")) for path in code}
        # A definition that is named twice in a line counts once.
        own = {each._replace(column=0) for each in theirs if each.target.startswith(f"{package}.")}
        yield _agreement(subject, own, code, lines)
        yield _spans(subject, code, lines)
        measure = f"CPU time of the walk and the outline on {subject}, against cold mypy"
        yield compared(measure, "none", walk_seconds, mypy_seconds, "s", _MOST_ADDED_TIME)


def _install(folder: Path) -> None:
    create(folder, [PYREFLY, *(f"{package}=={version}" for package, version in PACKAGES.items())])


def _extract(folder: Path, package: str, interpreter: Path) -> tuple[dict[str, ModuleCode], float, float]:
    """Runs mypy cold. Gives the code of each file, the extractor's CPU seconds, and those of the rest."""
    from mypy.build import build
    from mypy.main import process_options
    from mypy.nodes import MypyFile

    from typeindex.scan.extract.plugin import Extractor

    flags = ["--config-file=", "--follow-untyped-imports", "--check-untyped-defs", f"--python-version={_PYTHON}"]
    found: dict[str, ModuleCode] = {}
    starts: list[float] = []
    seconds: list[float] = []

    def is_wanted(tree: MypyFile) -> bool:
        starts.append(time.process_time())
        return tree.fullname in paths

    def deliver(module: str, code: ModuleCode) -> None:
        seconds.append(time.process_time() - starts[-1])
        found[paths[module]] = code

    with chdir(folder):
        sources, options = process_options([*flags, f"--python-executable={interpreter}", package])
        paths = {source.module: source.path or "" for source in sources}
        build(sources, options, extra_plugins=[Extractor(options, is_wanted, deliver)])
    return found, sum(seconds), time.process_time() - sum(seconds)


def _agreement(
    subject: str, theirs: set[PeerReference], code: dict[str, ModuleCode], lines: dict[str, list[str]]
) -> Row:
    by_line: dict[tuple[str, int], list[Occurrence]] = defaultdict(list)
    ours = set()
    for path, module in code.items():
        for occurrence in module.occurrences:
            by_line[path, occurrence.line].append(occurrence)
            ours.add((path, occurrence.line, occurrence.target))
        ours.update((path, module.occurrences[call.occurrence].line, call.target) for call in module.calls)
    # Occurrences leave out locals, and a function or a class inside a function is one.
    counted = {each for each in theirs if not each.is_local}
    say(f"{subject}: {len(theirs) - len(counted)} of pyrefly's references are to local definitions, and do not count.")
    missed = sorted(each for each in counted if (each.path, each.line, each.target) not in ours)
    kinds = Counter(_kind(each, by_line[each.path, each.line], lines[each.path][each.line - 1]) for each in missed)
    for kind, count in kinds.most_common():
        say(f"{subject}: {count} of pyrefly's references are not ours, as {kind}.")
    agreed = len(counted) - len(missed)
    ratio = agreed / len(counted)
    measure = f"pyrefly's references to the functions, methods and classes of {subject} that are ours"
    target = f"at least {_LEAST_AGREEMENT}"
    return Row(measure, "none", f"{agreed:,}", f"{len(counted):,}", f"{ratio:.3f}", target, ratio >= _LEAST_AGREEMENT)


def _kind(missed: PeerReference, ours: list[Occurrence], line: str) -> str:
    name = missed.target.rpartition(".")[2]
    namesakes = [occurrence for occurrence in ours if occurrence.name == name]
    if any(occurrence.target for occurrence in namesakes):
        return "mypy takes the name for another definition"
    if namesakes:
        return "mypy does not know the receiver's type"
    if line.strip().startswith(f"@{name}."):
        return "a property's setter is no use of the property"
    if f"def {name}(" in line:
        return "pyrefly takes a second definition for a reference"
    if name not in line and "=" in line:
        return "pyrefly takes a keyword that goes to `**kwargs` for the function"
    return "something else"


def _spans(subject: str, code: dict[str, ModuleCode], lines: dict[str, list[str]]) -> Row:
    holds = [
        lines[path][each.line - 1][each.col - 1 : each.end_col - 1] == each.name
        for path, module in code.items()
        for each in module.occurrences
        if not each.is_implicit
    ]
    measure = f"Explicit occurrences in {subject} whose span holds their name"
    return Row(measure, "none", f"{sum(holds):,}", f"{len(holds):,}", f"{sum(holds) / len(holds):.3f}", "1", all(holds))
