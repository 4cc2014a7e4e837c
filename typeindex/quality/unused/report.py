"""Weighs the evidence on each definition, and orders the rows."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from typeindex.db.facts import CODE
from typeindex.errors import InputError
from typeindex.model.choices import CONFIDENCES, Confidence
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import nearest_module, parents
from typeindex.model.text import listed
from typeindex.quality.records import Unused
from typeindex.quality.unused import outside
from typeindex.quality.unused.classes import ForeignClasses, Hierarchies
from typeindex.quality.unused.codebases import Candidate, Codebase, read_candidates, read_codebases
from typeindex.quality.unused.evidence import Access, Mention, SignsOfUse
from typeindex.quality.unused.users import PossibleUsers
from typeindex.query.gaps import GapFinder
from typeindex.query.records import Answer, Scope
from typeindex.query.scope import inventory
from typeindex.query.scope.selection import Selection

_MOST_NAMED = 10
_HOOK_NAME = re.compile(r"(visit|leave|depart)[_A-Z]|pytest_")


def unused(selection: Selection, least: Confidence) -> Answer[Unused]:
    if least not in CONFIDENCES:
        raise InputError(f"{least!r} is not a confidence. Use one of: {', '.join(CONFIDENCES)}.")
    if selection.scope.origins and FIRST_PARTY not in selection.scope.origins:
        raise InputError("only first-party definitions can be called unused, since no other code is scanned.")
    snapshots = {*inventory.current_snapshots(selection.connection), *selection.snapshots}
    codebases = read_codebases(selection, snapshots)
    users = PossibleUsers(codebases, {snapshot.snapshot_id for snapshot in selection.snapshots})
    evidence, foreign_classes = SignsOfUse(selection, users), ForeignClasses(selection, users)
    found: list[Unused] = []
    libraries: set[str] = set()
    for snapshot in selection.snapshots:
        codebase = evidence.codebases[snapshot.snapshot_id]
        wanted = selection.wanted_modules
        modules = [m for m in codebase.walked if not m.is_test and (wanted is None or m.module_id in wanted)]
        if candidates := read_candidates(selection, modules):
            judge = _Judge(selection, evidence, codebase, candidates, foreign_classes)
            found += judge.rows()
            libraries |= judge.libraries
    # A use in any project counts, whatever the scope.
    finder = GapFinder(selection.connection, (each.snapshot for each in codebases.values()), Scope())
    selection.add_gaps(finder.missing_facts(CODE, "so nothing there is reported, and a use there may be missed"))
    if libraries:
        names = listed(sorted(libraries), _MOST_NAMED)
        selection.notes.append(f"Taken for libraries, whose public names may have users elsewhere: {names}.")
    counts = Counter(row.confidence for row in found)
    selection.notes.append(f"By confidence: {', '.join(f'{counts[level]:,} {level}' for level in CONFIDENCES)}.")
    levels = CONFIDENCES[: CONFIDENCES.index(least) + 1]
    return selection.answer(row for level in levels for row in found if row.confidence == level)


class _Judge:
    """Decides on the definitions of one codebase."""

    def __init__(
        self,
        selection: Selection,
        evidence: SignsOfUse,
        codebase: Codebase,
        candidates: Sequence[Candidate],
        foreign_classes: ForeignClasses,
    ) -> None:
        self._evidence, self._codebase, self._candidates = evidence, codebase, candidates
        self._is_public_only = selection.scope.public
        self._mentions = evidence.mentions(codebase)
        self._hierarchies = Hierarchies(selection, codebase, candidates, foreign_classes)
        self._registered = outside.registered(selection, codebase)
        self._entry_points = set(evidence.follow_paths(codebase, outside.entry_points(selection, codebase)).values())
        self._imported = outside.imported_modules(selection, codebase)
        self._searched = outside.searched_modules(selection, codebase)
        self._unseen = outside.unseen_code(selection, codebase)
        self._users = self._users_by_package()
        own = codebase.snapshot.project
        shared = [name for name, ids in self._users.items() if any(self._project(id_) != own for id_ in ids)]
        self.libraries = outside.library_packages(selection, codebase, shared, self._entry_points)

    def _project(self, snapshot_id: int) -> str:
        return self._evidence.codebases[snapshot_id].snapshot.project

    def _users_by_package(self) -> dict[str, set[int]]:
        """Finds the snapshots whose code names anything in each top package. Only these can mean its members."""
        users = {package: {self._codebase.snapshot.snapshot_id} for package in self._codebase.packages}
        for name, mentions in self._mentions.items():
            known = users.get(name.partition(".")[0], set())
            if others := {mention.module.snapshot_id for mention in mentions} - known:
                home = self._codebase.modules.get(nearest_module(name, self._codebase.modules) or "")
                known.update(id_ for id_ in others if home and not self._evidence.codebases[id_].has_namesake(home))
        return users

    def rows(self) -> Iterator[Unused]:
        suspects = self._suspects()
        snapshot_ids = {id_ for ids in self._users.values() for id_ in ids}
        spellings = self._evidence.spellings({candidate.name for candidate, _ in suspects}, snapshot_ids)
        verdicts: dict[str, Confidence] = {}
        for candidate, mentions in sorted(suspects, key=lambda pair: _order(pair[0])):
            users = sorted(self._users[candidate.fullname.partition(".")[0]], key=self._project)
            spelled = (
                self._with_project(id_, spellings[id_, candidate.name])
                for id_ in users
                if (id_, candidate.name) in spellings
            )
            confidence, reason = self._verdict(candidate, mentions, next(spelled, None))
            verdicts[candidate.fullname] = confidence
            # An unused class stands for its members, unless there is less doubt about one of them.
            rank = CONFIDENCES.index(confidence)
            if any(
                CONFIDENCES.index(verdicts[name]) <= rank for name in parents(candidate.fullname) if name in verdicts
            ):
                continue
            if candidate.is_public or not self._is_public_only:
                location = f"{candidate.module.path}:{candidate.line}" if candidate.line else candidate.module.path
                project = self._codebase.snapshot.project
                yield Unused(confidence, candidate.fullname, candidate.kind, location, reason, project)

    def _with_project(self, snapshot_id: int, place: str) -> str:
        return (
            place if snapshot_id == self._codebase.snapshot.snapshot_id else f"{place} of {self._project(snapshot_id)}"
        )

    def _suspects(self) -> list[tuple[Candidate, list[Mention]]]:
        """Finds the definitions that nothing uses or excuses, each with its mentions that are no uses."""
        # A class that holds something registered is needed too.
        needed = {*self._entry_points, *self._registered}
        needed |= {parent for name in needed for parent in parents(name)}
        settings: set[str] = set()  # Classes such as a model's `Config`, which are read whole.
        found = []
        for candidate in sorted(self._candidates, key=lambda candidate: candidate.fullname):
            name = candidate.name
            is_plugin_hook = candidate.module.name in self._entry_points and not name.startswith("_")
            is_special = name == "_" or not name.isidentifier() or (name.startswith("__") and name.endswith("__"))
            if candidate.owner in settings or (
                candidate.kind == SymbolKind.CLASS and self._hierarchies.is_used_implicitly(candidate)
            ):
                settings.add(candidate.fullname)
                continue
            if is_special or is_plugin_hook or candidate.fullname in needed:
                continue
            mentions = self._evidence.without_namesakes(candidate, self._mentions.get(candidate.fullname, ()))
            if self._is_used(candidate, mentions) or self._hierarchies.is_used_implicitly(candidate):
                continue
            for related in self._hierarchies.related_members(candidate):
                mentions += self._evidence.without_namesakes(candidate, self._mentions.get(related, ()))
            if not self._is_used(candidate, mentions):
                found.append((candidate, mentions))
        return found

    def _is_used(self, candidate: Candidate, mentions: Sequence[Mention]) -> bool:
        """Whether one of the mentions is a use.

        Any mention by another project is. In the definition's own project, a test, an import and the setting of a
        variable are not.
        """
        uses = (Access.USE, Access.WRITE) if candidate.kind == SymbolKind.PROPERTY else (Access.USE,)
        return any(
            module.snapshot_id != candidate.module.snapshot_id or (not module.is_test and access in uses)
            for module, access in mentions
        )

    def _verdict(
        self, candidate: Candidate, mentions: Sequence[Mention], spelling: str | None
    ) -> tuple[Confidence, str]:
        is_tested = any(mention.module.is_test for mention in mentions)
        if is_tested:
            finding = "only tests use it"
        elif any(mention.access is Access.WRITE for mention in mentions) or candidate.is_instance_attribute:
            finding = "it is set and never read"
        else:
            finding = "it is imported and never used" if mentions else "nothing names it"
        if spelling:
            return "low", f"{finding}, but {spelling} spells it"
        if candidate.is_public and candidate.fullname.partition(".")[0] in self.libraries:
            return "low", f"{finding}, but it is a library's public name"
        if doubt := self._doubt(candidate):
            return "medium", f"{finding}, but {doubt}"
        return "medium" if is_tested else "high", finding

    def _doubt(self, candidate: Candidate) -> str | None:
        if doubt := self._hierarchies.doubt(candidate):
            return doubt
        if path := self._unseen.get(candidate.fullname.partition(".")[0]):
            return f"the code behind {path} was not seen"
        if candidate.owner is None and candidate.module.name in self._searched:
            return "its module is searched with getattr or globals"
        if _HOOK_NAME.match(candidate.name):
            return "it is named like a hook"
        if candidate.name.startswith("_"):
            return None
        if candidate.owner in self._registered or candidate.owner in self._entry_points:
            return "its class is handed to a framework"
        if candidate.module.name not in self._imported:
            return "nothing imports its module, which a tool may load by name"
        if candidate.kind == SymbolKind.ATTRIBUTE:
            return "a template or a serializer may read an attribute"
        return None


def _order(candidate: Candidate) -> tuple[bool, str, int, str]:
    """Orders as in the source, so a class comes before its members. Variables are many and small, and come last."""
    return (
        candidate.kind in (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE),
        candidate.module.path,
        candidate.line or 1 << 30,
        candidate.fullname,
    )
