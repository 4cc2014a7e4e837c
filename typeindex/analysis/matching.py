"""The steps of `--match`: how closely a declared type is the one that a user asked for."""

from typeindex.analysis.assignability import Fit, Judge, is_solvable, rigid
from typeindex.analysis.environment import TypeEnvironment, alternatives, inside
from typeindex.analysis.sameness import Sameness
from typeindex.model import types
from typeindex.model.choices import MATCHES, Match
from typeindex.model.types import Type


class Matcher:
    """Matches declared types against a wanted one.

    `is_parameter` turns the hierarchy around: a result may be a subclass, and a parameter a superclass.
    """

    def __init__(self, environment: TypeEnvironment, wanted: Type, widest: Match, is_parameter: bool) -> None:
        self.environment = environment
        self.wanted = wanted
        self.steps = MATCHES[: MATCHES.index(widest) + 1]
        self.is_parameter = is_parameter
        self.sameness = Sameness(environment)

    def match(self, declared: Type) -> Match | None:
        if self.sameness.matches(self.wanted, declared):
            return "exact"
        if "union" in self.steps and self._covers(declared, by_hierarchy=False):
            return "union"
        if "hierarchy" in self.steps and (self._covers(declared, by_hierarchy=True) or self._narrows(declared)):
            return "hierarchy"
        if "nested" in self.steps and any(self._covers(part, True) for part in inside(self.environment, declared)):
            return "nested"
        return None

    def _covers(self, declared: Type, by_hierarchy: bool) -> bool:
        found = alternatives(self.environment, declared)
        return all(
            any(self.sameness.matches_one(w, f) or (by_hierarchy and self._is_related(w, f)) for f in found)
            for w in alternatives(self.environment, self.wanted)
        )

    def _narrows(self, declared: Type) -> bool:
        """Whether a result is a part of the wanted type, as `int` is of `int | None`."""
        wanted = alternatives(self.environment, self.wanted)
        return not self.is_parameter and all(
            any(self.sameness.matches_one(w, f) or self._is_related(w, f) for w in wanted)
            for f in alternatives(self.environment, declared)
        )

    def _is_related(self, wanted: Type, found: Type) -> bool:
        if found.kind == types.VARIABLE:
            bounds = alternatives(self.environment, found.args[0]) if found.args else []
            return any(
                self.sameness.matches_one(wanted, b) or (not is_solvable(b) and self._is_related(wanted, b))
                for b in bounds
            )
        # These fit everything, so they say nothing of the type that was asked for.
        if types.ANY in (found.kind, wanted.kind) or found == types.NEVER:
            return False
        judge = Judge(self.environment, by_mro=True)
        if self.is_parameter:
            return found.name != types.OBJECT_CLASS and judge.fit(rigid(wanted), found) >= Fit.ANY
        return judge.fit(rigid(found), rigid(wanted)) >= Fit.WIDENED
