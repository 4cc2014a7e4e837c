"""Has mypy check a scanned project again after an upgrade, and gives the errors that only the upgrade brings.

It works on a copy of the kept cache. The project is first checked as it is, which that cache mostly answers.
"""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from typeindex.errors import InputError
from typeindex.log import stage
from typeindex.model.secrets import hidden_literals, hidden_message
from typeindex.model.text import storable
from typeindex.scan.added_errors import added_errors
from typeindex.scan.checker import Checker
from typeindex.scan.commits import checked_out
from typeindex.scan.kept import copied_folder
from typeindex.scan.messages import STAND_IN, CheckError, CheckRequest, Journal, JournalEntry, Purpose, read_journal
from typeindex.scan.recipes import NewError, Rechecked, RecheckRequest, Recipe
from typeindex.scan.target import Target, find_target
from typeindex.scan.upgraded_sites import UpgradedSites
from typeindex.source.excerpts import statement_spans
from typeindex.source.files import read_regular


class _NotAtHandError(InputError):
    """What was scanned has moved or changed."""


def recheck(request: RecheckRequest, scratch: Path | None = None) -> Rechecked:
    """Whatever goes wrong is this project's failure, and stops no other."""
    try:
        with stage("check again"), ExitStack() as stack:
            return Rechecked(_Recheck(request, scratch, stack).new_errors())
    except Exception as error:
        cause = str(error) if isinstance(error, InputError | OSError) else f"{type(error).__name__}: {error}"
        first_line = hidden_message(storable(cause)).partition("\n")[0].rstrip(".: ")
        return Rechecked((), first_line, lacks_files=isinstance(error, _NotAtHandError))


@contextmanager
def _as_scanned(recipe: Recipe, scratch: Path | None, deadline: float | None, whose: str) -> Iterator[Target]:
    asked = recipe.request
    wheel = Path(asked.requirement) if asked.requirement and asked.requirement.endswith(".whl") else None
    if gone := [path for path in (asked.path, asked.env, wheel) if path and not path.exists()]:
        raise _NotAtHandError(f"{whose} files are no longer at {gone[0]}")
    with ExitStack() as stack:
        try:
            target = find_target(stack.enter_context(checked_out(asked, scratch))[0], deadline)
        except InputError as error:
            fetches = asked.requirement or (asked.deps and not asked.env)
            raise error if fetches else _NotAtHandError(str(error)) from None
        if target.source_digest != recipe.source_digest:
            raise _NotAtHandError(f"{whose} sources have changed since the scan")
        yield target


def _require_versions(target: Target, recipe: Recipe, names: Iterable[str], whose: str) -> None:
    held = target.environment.packages.held
    for name in names:
        then, now = recipe.versions.get(name), held[name].package.version if name in held else None
        if then != now:
            raise _NotAtHandError(f"{whose} environment has another version of {name} than in the scan")


class _Recheck:
    """The runs of mypy for one project. Each has the time limit of the scan."""

    def __init__(self, request: RecheckRequest, scratch: Path | None, stack: ExitStack) -> None:
        self._request, self._scratch, self._stack = request, scratch, stack
        self._deadline = request.recipe.request.deadline
        # What the index says of a scan is no permission to run a project's plugins.
        self._target = self._find(request.recipe, "its", request.trust_config)
        replaced = (name for release in request.releases for name in (release.package.name, *release.required))
        _require_versions(self._target, request.recipe, replaced, "its")
        self._folder = stack.enter_context(copied_folder(*self._target.kept_under(request.recipe.key), scratch))

    def _find(self, recipe: Recipe, whose: str, trust_config: bool = False) -> Target:
        request = replace(recipe.request, trust_config=recipe.request.trust_config and trust_config)
        found = _as_scanned(replace(recipe, request=request), self._scratch, self._deadline(), whose)
        return self._stack.enter_context(found)

    def new_errors(self) -> list[NewError]:
        checker, before = self._run(self._target.check_request(self._folder.path)._replace(purpose=Purpose.ERRORS))
        if self._target.editable_digest(before) != self._request.recipe.editable_digest:
            raise _NotAtHandError("a checkout or an editable install that it uses has changed since the scan")
        copies = self._stack.enter_context(tempfile.TemporaryDirectory(prefix="typeindex-", dir=self._scratch))
        # The checker's request has the files that were set aside.
        sites = UpgradedSites(self._target, checker.request, Path(copies))
        for release in self._request.releases:
            source = self._find(release.recipe, whose := f"{release.package.name}'s")
            _require_versions(source, release.recipe, release.required, whose)
            sites.add(release, source)
        upgraded = sites.check_request(self._request.python or checker.request.python, self._deadline())
        errors = self._errors_since(before, upgraded)
        if not (errors and sites.roots):
            return errors
        # Only an error that both runs have counts, since an Any in the place of a type can cause errors of its own.
        declared = self._errors_since(before, upgraded._replace(without_inferred=tuple(sites.roots), shared=None))
        places = {(error.path, error.line, error.code) for error in declared}
        return [error for error in errors if (error.path, error.line, error.code) in places]

    def _run(self, check: CheckRequest) -> tuple[Checker, Journal]:
        checker = Checker(check, self._target.places, self._folder, self._target.subject)
        checker.run(self._deadline(), None)
        return checker, read_journal(self._folder.path)

    def _errors_since(self, before: Journal, upgraded: CheckRequest) -> list[NewError]:
        checker, after = self._run(upgraded)
        if lost := [problem for problem in checker.problems if problem.severity == "error"]:
            raise InputError(f"after the upgrade, in {Path(lost[0].path).name}, {lost[0].reason}")
        found: list[NewError] = []
        for name, entry in sorted(after.entries.items()):
            old = before.entries[name].errors if name in before.entries else ()
            found += self._located(name, entry, old) if set(entry.errors).difference(old) else []
        return found

    def _located(self, name: str, entry: JournalEntry, old: Sequence[CheckError]) -> Iterator[NewError]:
        places, module = self._target.places, storable(name.removesuffix(STAND_IN).rstrip("."))
        file = places.top / entry.path.replace(f"/{STAND_IN}", "/__init__").replace(STAND_IN, "")
        spans, added = statement_spans(read_regular(file) or b""), added_errors(old, entry.errors)
        for line, code, message in dict.fromkeys((it.extent.line, it.code, it.message) for it in added):
            # A `Literal` may be a secret, and only a scan knows which.
            shown = storable(hidden_message(hidden_literals(places.scrubbed(message), "secret")))
            yield NewError(module, storable(places.shown(file)), line, code, shown, *spans.get(line, (line, line)))
