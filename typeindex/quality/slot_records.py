"""What a search for slots takes and gives."""

from dataclasses import dataclass
from typing import Final, NamedTuple

from typeindex.analysis.slots import ALIAS, DECORATOR, MISSING_IMPORT, TYPED, UNANNOTATED

ANY: Final = "any"
STATES: Final = (TYPED, ANY, UNANNOTATED)
CAUSES: Final = (UNANNOTATED, "explicit", MISSING_IMPORT, "omitted_generics", ALIAS, DECORATOR, "error", "other")


@dataclass(frozen=True)
class SlotFilter:
    """Which of a snapshot's slots are wanted. None takes all."""

    states: tuple[str, ...] = (ANY, UNANNOTATED)
    package: str | None = None
    """A top package."""
    module: str | None = None
    is_test: bool | None = None
    cause: str | None = None
    culprit: str | None = None
    candidates: tuple[str, ...] | None = None
    """The exact candidates of a cause that has no culprit."""

    def admits(self, state: str, cause: tuple[str, str | None, tuple[str, ...]] | None) -> bool:
        """Whether it wants a slot with this state and `Cause`. A typed slot has none."""
        name, culprit, candidates = cause or (None, None, None)
        return (
            state in self.states
            and self.cause in (None, name)
            and self.culprit in (None, culprit)
            and (self.candidates is None or (culprit, candidates) == (None, self.candidates))
        )


class ListedSlot(NamedTuple):
    """A slot, with what `coverage --blame` holds against it. `location` has no line unless the source was read."""

    fullname: str
    kind: str
    parameter: str | None
    type: str | None
    state: str
    cause: str | None
    culprit: str | None
    candidates: tuple[str, ...]
    location: str
    module: str
    is_test: bool
