"""Weighs the evidence on each definition of one codebase."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from typeindex.model.choices import CONFIDENCES, Confidence
from typeindex.model.nodes import SymbolKind
from typeindex.model.paths import is_within, nearest_module, parents, top_package
from typeindex.model.text import listed
from typeindex.quality.records import Unused
from typeindex.quality.unused import outside
from typeindex.quality.unused.classes import ForeignClasses, Hierarchies
from typeindex.quality.unused.codebases import Candidate, Codebase
from typeindex.quality.unused.conventions import Conventions
from typeindex.quality.unused.evidence import Access, Mention, SignsOfUse, Spellings
from typeindex.quality.unused.loaded import LoadedByFrameworks
from typeindex.quality.unused.reachability import UseGraph
from typeindex.query.scope.selection import Selection

_VARIABLES: Final = (SymbolKind.VARIABLE, SymbolKind.ATTRIBUTE)


class _Suspect(NamedTuple):
    """A definition that only tests and other definitions use, if anything does."""

    candidate: Candidate
    mentions: list[Mention]
    users: set[str]

    @property
    def is_in_tests(self) -> bool:
        return any(mention.module.is_test for mention in self.mentions)


class _Doubt(NamedTuple):
    """A sign that a definition is used after all."""

    confidence: Confidence
    reason: str


class Judge:
    """Decides on the definitions of one codebase. `candidates` are all of them outside its tests."""

    def __init__(
        self,
        selection: Selection,
        evidence: SignsOfUse,
        codebase: Codebase,
        candidates: Sequence[Candidate],
        foreign_classes: ForeignClasses,
    ) -> None:
        self._selection, self._evidence, self._codebase = selection, evidence, codebase
        self._candidates = {each.fullname: each for each in sorted(candidates, key=lambda each: each.fullname)}
        self._class_at = {
            (each.module.name, line): each.fullname
            for each in self._candidates.values()
            if each.kind == SymbolKind.CLASS and each.line and each.end_line
            for line in range(each.line, each.end_line + 1)
        }
        """The innermost class at each line of a module."""
        self._mentions = evidence.mentions(codebase)
        self._hierarchies = Hierarchies(selection, codebase, candidates, foreign_classes)
        self._entry_points = set(evidence.follow_paths(codebase, outside.entry_points(selection, codebase)).values())
        self._registered = outside.registered(selection, codebase) | self._entry_points
        self._loaded = LoadedByFrameworks(selection, evidence, codebase, candidates, self._hierarchies)
        for name, mentions in self._loaded.settings_mentions.items():
            self._mentions[name] |= mentions
        self._conventions = Conventions(
            selection, codebase, candidates, self._hierarchies, self._registered, self._loaded.command_modules
        )
        self._using_snapshots = self._snapshots_by_package()
        own = codebase.snapshot.project
        shared = [name for name, ids in self._using_snapshots.items() if any(self._project(id_) != own for id_ in ids)]
        self.libraries = outside.library_packages(selection, codebase, shared, self._entry_points)

    def _project(self, snapshot_id: int) -> str:
        return self._evidence.codebases[snapshot_id].snapshot.project

    def _snapshots_by_package(self) -> dict[str, set[int]]:
        """Finds the snapshots whose code names anything in each top package. Only these can mean its members."""
        users = {package: {self._codebase.snapshot.snapshot_id} for package in self._codebase.packages}
        for name, mentions in self._mentions.items():
            known = users.get(top_package(name), set())
            if others := {mention.module.snapshot_id for mention in mentions} - known:
                home = self._codebase.modules.get(nearest_module(name, self._codebase.modules) or "")
                known.update(id_ for id_ in others if home and not self._evidence.codebases[id_].has_namesake(home))
        return users

    def rows(self) -> Iterator[Unused]:
        """Gives a row for each definition in scope that running code does not get to."""
        suspects = self._suspects()
        owners = {name: each.owner for name, each in self._candidates.items() if each.owner in self._candidates}
        graph = UseGraph({name: suspect.users for name, suspect in suspects.items()}, owners)
        roots = self._candidates.keys() - suspects.keys()
        doubts = self._doubts([suspects[name] for name in suspects.keys() - graph.used_from(roots)])
        # What may be used keeps all that it uses, or every helper of a library's public function would be listed.
        roots |= doubts.keys()
        tested = {name for name, suspect in suspects.items() if suspect.is_in_tests}
        tested |= graph.used_from(roots | tested)
        unused = (suspects[name] for name in suspects.keys() - graph.used_from(roots))
        ranks: dict[str, int] = {}
        for suspect in sorted(unused, key=lambda suspect: _order(suspect.candidate)):
            name = suspect.candidate.fullname
            row = self._row(suspect, doubts.get(name), name in tested)
            rank = ranks[name] = CONFIDENCES.index(row.confidence)
            # An unused class stands for its members, unless there is less doubt about one of them.
            is_covered = any(ranks[parent] <= rank for parent in parents(name) if parent in ranks)
            if not is_covered and self._is_in_scope(suspect.candidate):
                yield row

    def _is_in_scope(self, candidate: Candidate) -> bool:
        wanted = self._selection.wanted_modules
        is_in_module = wanted is None or candidate.module.module_id in wanted
        return is_in_module and (candidate.is_public or not self._selection.scope.public)

    def _suspects(self) -> dict[str, _Suspect]:
        """Finds the definitions that nothing excuses, and that neither a module's own code nor another project uses."""
        # A class that holds something registered or loaded is needed too.
        needed = {each for name in self._registered | self._loaded.names for each in (name, *parents(name))}
        read_whole: set[str] = set()  # Nested classes that a framework reads, such as a model's `Config`.
        found = {}
        for fullname, candidate in self._candidates.items():
            name = candidate.name
            is_plugin_hook = candidate.module.name in self._entry_points and not name.startswith("_")
            is_special = name == "_" or not name.isidentifier() or (name.startswith("__") and name.endswith("__"))
            if candidate.owner in read_whole or (
                candidate.kind == SymbolKind.CLASS and self._hierarchies.is_used_implicitly(candidate)
            ):
                read_whole.add(fullname)
                continue
            if is_special or is_plugin_hook or fullname in needed or self._hierarchies.is_used_implicitly(candidate):
                continue
            names = {fullname, *self._hierarchies.related_members(candidate)}
            mentions = self._evidence.without_namesakes(
                candidate, (mention for each in names for mention in self._mentions.get(each, ()))
            )
            if (users := self._using_definitions(candidate, mentions)) is not None:
                others = {user for user in users if not is_within(user, fullname)}
                found[fullname] = _Suspect(candidate, mentions, others)
        return found

    def _using_definitions(self, candidate: Candidate, mentions: Sequence[Mention]) -> set[str] | None:
        """Finds the definitions that use one. None if code uses it that runs in any case.

        Any mention by another project is such a use. In the definition's own project, a test, an import and the
        setting of a variable are no uses.
        """
        uses = (Access.USE, Access.WRITE) if candidate.kind == SymbolKind.PROPERTY else (Access.USE,)
        users = set()
        for mention in mentions:
            if mention.module.snapshot_id != candidate.module.snapshot_id:
                return None
            if mention.access in uses and not mention.module.is_test:
                if (user := self._definition_around(mention)) is None:
                    return None
                users.add(user)
        return users

    def _definition_around(self, mention: Mention) -> str | None:
        """The innermost definition that holds a mention. A variable's value is computed whether it is used or not."""
        name = self._class_at.get((mention.module.name, mention.line or 0), mention.user)
        while len(name) > len(mention.module.name):
            found = self._candidates.get(name)
            if found and found.kind not in _VARIABLES:
                return name
            name = name.rpartition(".")[0]
        return None

    def _doubts(self, suspects: Sequence[_Suspect]) -> dict[str, _Doubt]:
        snapshot_ids = {id_ for ids in self._using_snapshots.values() for id_ in ids}
        spellings = self._evidence.spellings([suspect.candidate for suspect in suspects], snapshot_ids)
        return {each.candidate.fullname: doubt for each in suspects if (doubt := self._doubt(each, spellings))}

    def _doubt(self, suspect: _Suspect, spellings: Spellings) -> _Doubt | None:
        candidate = suspect.candidate
        # A dotted path says most, since a bare name may be a coincidence.
        spelling = self._conventions.dotted_path(candidate) or self._place(candidate, spellings.unresolved)
        if spelling := spelling or self._conventions.spelling(candidate):
            return _Doubt("low", f"{spelling} spells it")
        is_in_library = top_package(candidate.fullname) in self.libraries
        if is_in_library and self._conventions.is_offered(candidate, suspect.mentions):
            return _Doubt("low", "it is a library's public name")
        if reason := self._hierarchies.doubt(candidate) or self._conventions.doubt(candidate, suspect.mentions):
            return _Doubt("medium", reason)
        # Inference may mistake one class for another, but not a module for a class.
        if candidate.owner and (place := self._place(candidate, spellings.inferred)):
            return _Doubt("medium", f"the member at {place} has its name, and only an inferred target")
        return None

    def _place(self, candidate: Candidate, places: dict[tuple[int, str], str]) -> str | None:
        """The first of the places with a definition's name, in the projects that use its package."""
        own = self._codebase.snapshot.snapshot_id
        for id_ in sorted(self._using_snapshots[top_package(candidate.fullname)], key=self._project):
            if place := places.get((id_, candidate.name)):
                return place if id_ == own else f"{place} of {self._project(id_)}"
        return None

    def _row(self, suspect: _Suspect, doubt: _Doubt | None, is_tested: bool) -> Unused:
        candidate, users = suspect.candidate, tuple(sorted(suspect.users))
        if users:
            finding = "only tests and unused code use it" if is_tested else "only unused code uses it"
            finding += f" ({listed(users)})"
        elif is_tested:
            finding = "only tests use it"
        elif any(mention.access is Access.WRITE for mention in suspect.mentions) or candidate.is_instance_attribute:
            finding = "it is set and never read"
        else:
            is_imported = any(mention.access is Access.IMPORT for mention in suspect.mentions)
            finding = "it is imported and never used" if is_imported else "nothing names it"
        confidence: Confidence = doubt.confidence if doubt else "medium" if is_tested else "high"
        reason = f"{finding}, but {doubt.reason}" if doubt else finding
        location = f"{candidate.module.path}:{candidate.line}" if candidate.line else candidate.module.path
        project = self._codebase.snapshot.project
        return Unused(confidence, candidate.fullname, candidate.kind, location, reason, project, users)


def _order(candidate: Candidate) -> tuple[bool, str, int, str]:
    """Orders as in the source, so a class comes before its members. Variables are many and small, and come last."""
    return candidate.kind in _VARIABLES, candidate.module.path, candidate.line or 1 << 30, candidate.fullname
