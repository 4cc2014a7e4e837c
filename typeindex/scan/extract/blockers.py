"""Finds the files that stopped mypy; and with them all that its parser would stop at later, to spare a run for each."""

import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Final

from mypy.errors import CompileError, Errors
from mypy.nodes import ImportAll, ImportFrom
from mypy.options import Options
from mypy.parse import load_from_raw, parse
from mypy.util import DecodeError, get_available_threads

from typeindex.model.paths import PYTHON_SUFFIXES
from typeindex.scan.extract.files import absolute
from typeindex.scan.messages import Blocker, BlockerKind

_UNREADABLE: Final = re.compile(r"(?P<file>.+\.py[id]?): error: (?P<message>.*)")
_CRASH: Final = re.compile(r"^(?P<file>.+?\.pyi?)(?::(?P<line>\d+))?: error: INTERNAL ERROR", re.MULTILINE)
_FOUND_TWICE: Final = "Source file found twice"


def reported_blockers(errors: Errors, stop: CompileError | None = None) -> list[Blocker]:
    """The first blocking error that mypy reported in each file."""
    found = []
    for file in sorted(errors.has_blockers):
        if file.endswith(PYTHON_SUFFIXES) or Path(file).is_dir():
            error = next(error for error in errors.error_info_map[file] if error.blocker)
            blocker = Blocker(BlockerKind.ERROR, absolute(file), error.module, error.line, error.message)
            if error.message.startswith(_FOUND_TWICE):
                blocker = blocker._replace(kind=BlockerKind.FOUND_TWICE)
            elif "shadows library module" in error.message:
                blocker = blocker._replace(kind=BlockerKind.SHADOWS)
            found.append(blocker)
    if stop and not errors.has_blockers and (match := _UNREADABLE.fullmatch(stop.messages[0])):
        found.append(Blocker(BlockerKind.ERROR, absolute(match["file"]), stop.module_with_blocker, 0, match["message"]))
    return found


def crash_blocker(stop: BaseException, output: str, writing: str | None) -> Blocker | None:
    """The file on which mypy crashed, if that can be told.

    mypy names the file that it was checking, and exits. While `writing` a file's entry it only raises.
    """
    error = stop
    while isinstance(error, SystemExit) and error.__context__:
        error = error.__context__
    cause = f"{type(error).__name__}: {error}".splitlines()[0][:200].removesuffix(": ")
    if match := _CRASH.search(output):
        return Blocker(BlockerKind.CRASH, absolute(match["file"]), None, int(match["line"] or 0), cause)
    return Blocker(BlockerKind.CRASH, absolute(writing), None, 0, cause) if writing else None


def parser_blockers(sources: Mapping[str, str], options: Options) -> Iterator[Blocker]:
    """Parses files as mypy would, and gives those that would stop it. `sources` has the module of each file."""
    own_options = [options.clone_for_module(module) for module in sources.values()]
    with ThreadPoolExecutor(min(get_available_threads(), 8)) as pool:
        for blockers in pool.map(_parser_blockers, sources, sources.values(), own_options):
            yield from blockers


def _parser_blockers(file: str, module: str, options: Options) -> list[Blocker]:
    errors = Errors(options)
    try:
        raw = parse(None, file, module, errors, options).raw_data
    except (UnicodeDecodeError, DecodeError) as error:
        return [Blocker(BlockerKind.ERROR, absolute(file), module, 0, f"Cannot decode file: {error}")]
    except Exception:
        return []  # mypy will say what is wrong when it gets there.
    if raw is None:
        return []
    tree = load_from_raw(file, module, raw, errors, options, imports_only=True)
    depth = module.count(".") + Path(file).name.startswith("__init__.")
    for node in tree.imports:
        is_from = isinstance(node, ImportFrom | ImportAll) and not node.id and node.relative > depth
        if is_from and not node.is_unreachable:
            errors.report(node.line, 0, "No parent module -- cannot perform relative import", blocker=True)
    return reported_blockers(errors)
