"""Runs mypy until it finishes. A file that stops it is set aside, and the next run goes on from the cache."""

import subprocess
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Final

from typeindex.errors import InputError
from typeindex.log import logger, stage
from typeindex.model.facts import Problem
from typeindex.model.paths import is_in_stdlib
from typeindex.model.text import storable
from typeindex.scan.child import ChildError, CrashError, mypy_folders, run_child
from typeindex.scan.kept import CheckFolder
from typeindex.scan.messages import (
    Blocked,
    Blocker,
    BlockerKind,
    CheckRequest,
    CheckResult,
    Claimed,
    Failed,
    Finished,
    cache_in,
)
from typeindex.scan.observed import unchanged_result
from typeindex.scan.records import Meanwhile, PutOff
from typeindex.scan.shared_store import SharedStore
from typeindex.source.bindings import parse
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.files import read_regular
from typeindex.source.workspace import Places

_MAX_CRASHES: Final = 20
"""How many files may crash mypy in one scan. With more, the fault is not in the files."""
_MOST_WAIT_PER_BYTE: Final = 5 / (1 << 20)
"""In seconds. It is several times what checking takes, and ends the wait for a scan that hangs."""


def nothing_to_check(subject: str, problems: Sequence[Problem]) -> InputError:
    """The error for a scan that has no file left, with the first few causes."""
    causes = "".join(f"\n{problem.path}: {problem.reason}." for problem in problems[:10])
    return InputError(f"{subject}: it has no Python file that mypy can check.{causes}")


class Checker:
    """The runs of mypy in one scan, and what they had to leave out."""

    def __init__(self, request: CheckRequest, places: Places, folder: CheckFolder, subject: str) -> None:
        self.request = request
        self.problems: list[Problem] = []
        self._places, self._folder, self._subject = places, folder, subject
        self._mypy_folders = mypy_folders(places.top)
        self._crashes = 0

    @property
    def files(self) -> dict[Path, str]:
        """The files that mypy is given, with their modules."""
        return {self._places.top / file: module for file, module in self.request.sources.items()}

    def run(self, deadline: float | None, meanwhile: Meanwhile | None, may_be_put_off: bool = False) -> Finished:
        # Waiting for another scan could overrun a deadline.
        self.request = self.request._replace(may_yield=may_be_put_off or deadline is None)
        # Other work could overrun a deadline. And a warm cache has entries that this run will replace or drop.
        if deadline is not None or cache_in(self._folder.path).exists():
            meanwhile = None
        while any(str(file) not in self.request.blanked for file in self.files):
            match result := self._attempt(deadline, meanwhile):
                case Finished():
                    logger.info("%s: mypy checked %d modules", self._subject, result.rechecked)
                    self._folder.seal()
                    for complaint in result.complaints:
                        self._add_complaint(complaint)
                    return result
                case Blocked(blockers):
                    for blocker in blockers:
                        self._set_aside(blocker)
                case Claimed(claims) if may_be_put_off:
                    logger.info("%s: put off, while other scans check %s", self._subject, ", ".join(claims))
                    self._folder.seal()
                    raise PutOff
                case Claimed(claims):
                    self._wait_for(claims)
                case Failed(reason):
                    raise self._failure(reason.rstrip(".") + self._plugin_advice(reason))
        raise nothing_to_check(self._subject, self.problems)

    def _wait_for(self, claims: Mapping[str, int]) -> None:
        """Waits until other scans have shared some libraries. The next run checks whatever it still lacks."""
        assert self.request.shared
        logger.info("%s: waiting, while other scans check %s", self._subject, ", ".join(claims))
        with closing(SharedStore(self.request.shared)) as store:
            store.wait_for(claims, sum(claims.values()) * _MOST_WAIT_PER_BYTE)
        self.request = self.request._replace(may_yield=False)

    def _attempt(self, deadline: float | None, meanwhile: Meanwhile | None) -> CheckResult:
        try:
            with stage("mypy"):
                top = self._places.top
                return unchanged_result(self.request, top) or run_child(
                    self.request, top, self._mypy_folders, self._folder, deadline, meanwhile
                )
        except subprocess.TimeoutExpired:
            raise self._failure("mypy did not finish in time. Allow it more seconds with `timeout=`") from None
        except CrashError as crash:
            if (culprit := self._nested_too_deeply()) is None:
                raise self._failure(str(crash)) from None
            self._folder.empty()
            return Blocked([Blocker(BlockerKind.CRASH, str(culprit), None, 0, "it is nested too deeply")])
        except ChildError as error:
            raise self._failure(str(error)) from None

    def _nested_too_deeply(self) -> Path | None:
        """The largest file that Python's parser finds too deeply nested.

        mypy cannot name the file on which it ran out of stack.
        """
        files = (self._places.top / file for file in (*self.request.sources, *self.request.beside_stubs))
        contents = {file: read_regular(file) or b"" for file in files if str(file) not in self.request.blanked}
        for file in sorted(contents, key=lambda file: -len(contents[file])):
            try:
                parse(contents[file])
            except (RecursionError, MemoryError):
                return file
            except (SyntaxError, ValueError) as error:
                if "too many" in str(error):  # Of nested parentheses, or of levels of indentation.
                    return file
        return None

    def _plugin_advice(self, reason: str) -> str:
        if "plugin" not in reason or self.request.python in (None, HOST_PYTHON):
            return ""
        advice = f"install typeindex under Python {self.request.python}"
        return f". Plugins run in typeindex's Python, {HOST_PYTHON}, so {advice}"

    def _failure(self, reason: str) -> InputError:
        return InputError(f"{self._subject}: {self._places.scrubbed(reason).rstrip('.')}.")

    def _set_aside(self, blocker: Blocker) -> None:
        request, file = self.request, Path(blocker.file)
        given = str(file.relative_to(self._places.top)) if file.is_relative_to(self._places.top) else None
        others = {other: module for other, module in request.sources.items() if other != given}
        shown, message = self._places.shown(file), blocker.message.rstrip(".")
        place = f" at line {blocker.line}" if blocker.line > 0 else ""
        if blocker.kind is BlockerKind.FOUND_TWICE and blocker.module and blocker.module not in request.skipped:
            self.request = request._replace(skipped=request.skipped | {blocker.module})
            reason = f"it is also imported as {blocker.module}, and what comes by that name is Any"
            self._add_problem(Problem(shown, None, "warning", "duplicate_module", reason))
            return
        self._crashes += blocker.kind is BlockerKind.CRASH
        verb = "crashed" if blocker.kind is BlockerKind.CRASH else "stopped"
        is_hopeless = self._crashes > _MAX_CRASHES or is_in_stdlib(blocker.file)
        if is_hopeless or blocker.file in request.blanked | request.hidden:
            raise self._failure(f"mypy {verb} in {shown}{place}: {message}")
        if blocker.kind is BlockerKind.SHADOWS:
            self.request = request._replace(sources=others, hidden=request.hidden | {blocker.file})
        else:
            self.request = request._replace(blanked=request.blanked | {blocker.file})
        reason = self._places.scrubbed(f"mypy {verb}{place}, so this file was left out: {message}")
        self._add_problem(Problem(shown, request.sources.get(given or ""), "error", "blocked", reason))

    def _add_complaint(self, complaint: str) -> None:
        config = self.request.config or "."
        message = complaint.removeprefix(config).lstrip(": ").rstrip(".")
        self._add_problem(Problem(config, None, "warning", "mypy_config", f"mypy passed over a setting: {message}"))

    def _add_problem(self, problem: Problem) -> None:
        module = problem.module and storable(problem.module)
        self.problems.append(
            Problem(storable(problem.path), module, problem.severity, problem.code, storable(problem.reason))
        )
