"""Has mypy check a scanned project again after an upgrade, and gives the errors that only the upgrade brings.

It works on a copy of the kept cache. The project is first checked as it is, which that cache mostly answers.
"""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from typeindex.errors import InputError
from typeindex.log import stage
from typeindex.model.secrets import hidden_literals, hidden_message
from typeindex.model.text import storable
from typeindex.scan.checker import Checker
from typeindex.scan.commits import checked_out
from typeindex.scan.kept import CheckFolder, copied_folder
from typeindex.scan.messages import STAND_IN, CheckRequest, Journal, Purpose, read_journal
from typeindex.scan.recipes import NewError, Rechecked, RecheckRequest, Recipe
from typeindex.scan.target import Target, find_target
from typeindex.scan.upgraded_sites import UpgradedSites
from typeindex.source.excerpts import statement_spans
from typeindex.source.files import read_regular


class _NotAtHandError(InputError):
    """What was scanned has moved or changed."""


def recheck(request: RecheckRequest, scratch: Path | None = None) -> Rechecked:
    try:
        with stage("check again"), ExitStack() as stack:
            runs = _Recheck(request, scratch, stack)
            return Rechecked(list(runs.with_statements(runs.new_errors())))
    except (InputError, OSError, MemoryError) as error:
        cause = hidden_message(storable(str(error) or "out of memory"))
        return Rechecked((), cause.partition("\n")[0].rstrip("."), not isinstance(error, _NotAtHandError))


@contextmanager
def _as_scanned(recipe: Recipe, scratch: Path | None, deadline: float | None, whose: str) -> Iterator[Target]:
    asked = recipe.request
    wheel = Path(asked.requirement) if asked.requirement and asked.requirement.endswith(".whl") else None
    for path in (path for path in (asked.path, asked.env, wheel) if path and not path.exists()):
        raise _NotAtHandError(f"{whose} files are no longer at {path}")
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
    """The runs of mypy for one project."""

    def __init__(self, request: RecheckRequest, scratch: Path | None, stack: ExitStack) -> None:
        self._request, self._scratch, self._stack = request, scratch, stack
        self._files: dict[str, Path] = {}
        """The file behind the path of each error."""
        asked = request.recipe.request
        self._deadline = asked.deadline()
        # What the index says of a scan is no permission to run a project's plugins.
        recipe = replace(
            request.recipe, request=replace(asked, trust_config=asked.trust_config and request.trust_config)
        )
        self._target = stack.enter_context(_as_scanned(recipe, scratch, self._deadline, "its"))
        replaced = (name for release in request.releases for name in (release.package.name, *release.further))
        _require_versions(self._target, recipe, replaced, "its")
        self._folder: CheckFolder = stack.enter_context(copied_folder(*self._target.kept_under(recipe.key), scratch))

    def new_errors(self) -> list[NewError]:
        checker, journal = self._run(self._target.check_request(self._folder.path)._replace(purpose=Purpose.ERRORS))
        as_it_is = checker.request  # It has the files that were set aside.
        if self._target.editable_digest(journal) != self._request.recipe.editable_digest:
            raise _NotAtHandError("a checkout or an editable install that it uses has changed since the scan")
        known = set(map(_identity, self._errors(journal)))
        upgrade = UpgradedSites(self._target, as_it_is, Path(self._temporary_folder()))
        for release in self._request.releases:
            recipe = replace(release.recipe, request=replace(release.recipe.request, trust_config=False))
            whose = f"{release.package.name}'s"
            source = self._stack.enter_context(_as_scanned(recipe, self._scratch, self._deadline, whose))
            _require_versions(source, recipe, release.further, whose)
            upgrade.add(release, source)
        upgraded = upgrade.check_request(self._request.python or as_it_is.python, self._deadline)
        errors = [error for error in self._errors_after(upgraded) if _identity(error) not in known]
        if not (errors and upgrade.roots):
            return errors
        # Only an error that both runs have counts, since an Any in the place of a type can cause errors of its own.
        promised = set(map(_identity, self._errors_after(upgraded._replace(unpromised=tuple(upgrade.roots)))))
        return [error for error in errors if _identity(error) in promised]

    def _temporary_folder(self) -> str:
        return self._stack.enter_context(tempfile.TemporaryDirectory(prefix="typeindex-", dir=self._scratch))

    def _run(self, check: CheckRequest) -> tuple[Checker, Journal]:
        checker = Checker(check, self._target.places, self._folder, self._target.subject)
        checker.run(self._deadline, None)
        return checker, read_journal(self._folder.path)

    def _errors_after(self, upgraded: CheckRequest) -> list[NewError]:
        checker, journal = self._run(upgraded)
        for problem in (problem for problem in checker.problems if problem.severity == "error"):
            raise InputError(f"after the upgrade, in {Path(problem.path).name}, {problem.reason}")
        return list(self._errors(journal))

    def _errors(self, journal: Journal) -> Iterator[NewError]:
        places = self._target.places
        for name, entry in sorted(journal.entries.items()):
            module = storable(name.removesuffix(STAND_IN).rstrip("."))
            file = places.top / entry.path.replace(f"/{STAND_IN}", "/__init__").replace(STAND_IN, "")
            for line, code, message in entry.errors:
                # A `Literal` may be a secret, and only a scan knows which.
                shown = storable(hidden_message(hidden_literals(places.scrubbed(message), "secret")))
                error = NewError(module, storable(places.shown(file)), line, code, shown, line, line)
                self._files[error.path] = file
                yield error

    def with_statements(self, errors: Iterable[NewError]) -> Iterator[NewError]:
        for path, own in groupby(errors, key=lambda error: error.path):
            spans = statement_spans(read_regular(self._files[path]) or b"")
            for error in own:
                first, last = spans.get(error.line, (error.line, error.line))
                yield error._replace(first=first, last=last)


def _identity(error: NewError) -> tuple[str, int, str]:
    """What makes two errors the same. Their messages name types, which an upgrade may only have renamed."""
    return error.path, error.line, error.code
