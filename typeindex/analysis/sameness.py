"""Whether two types are the same, once aliases are seen through."""

from typeindex.analysis.environment import WILDCARD, TypeEnvironment, alternatives
from typeindex.model import types
from typeindex.model.types import Type


class Sameness:
    """Matches types against patterns, in which `_` and bare generics such as `list` leave things open."""

    def __init__(self, environment: TypeEnvironment) -> None:
        self.environment = environment
        self._known: dict[tuple[str, str], bool] = {}

    def matches(self, pattern: Type, actual: Type) -> bool:
        if pattern.text == actual.text or pattern == WILDCARD:
            return True
        pair = (pattern.key, actual.key)
        if pair not in self._known:
            # Assumed while it is being checked, which is what ends a recursive alias.
            self._known[pair] = True
            assumed = len(self._known)
            if not self._compare(pattern, actual):
                # What was found meanwhile may have rested on the assumption.
                for later in list(self._known)[assumed:]:
                    if self._known[later]:
                        del self._known[later]
                self._known[pair] = False
        return self._known[pair]

    def _compare(self, pattern: Type, actual: Type) -> bool:
        wanted, found = alternatives(self.environment, pattern), alternatives(self.environment, actual)
        if len(wanted) == len(found) == 1:
            return self.matches_one(wanted[0], found[0])
        common = {member.text for member in wanted} & {member.text for member in found}
        return all(w.text in common or any(self.matches_one(w, f) for f in found) for w in wanted) and all(
            f.text in common or any(self.matches_one(w, f) for w in wanted) for f in found
        )

    def matches_one(self, pattern: Type, actual: Type) -> bool:
        """Like `matches`, for two types of which neither is an alias or a union."""
        if pattern.text == actual.text or pattern == WILDCARD:
            return True
        if not pattern.args and pattern.kind in (types.NAMED, types.CALLABLE):
            return _bare_form(actual) == (pattern.kind, pattern.name)
        if pattern.kind in (types.VARIABLE, types.LITERAL):
            return False
        return (pattern.kind, pattern.name, len(pattern.args)) == (actual.kind, actual.name, len(actual.args)) and all(
            map(self.matches, pattern.args, actual.args)
        )


def _bare_form(type_: Type) -> tuple[str, str]:
    if type_.kind == types.TUPLE:
        return types.NAMED, types.TUPLE_CLASS
    if type_.is_wrapped_in("type"):
        return types.NAMED, "builtins.type"
    if type_.is_wrapped_in("Overload"):
        return types.CALLABLE, ""
    return type_.kind, type_.name
