"""The verdict on one pair of types."""

from collections.abc import Iterable
from enum import IntEnum


class Fit(IntEnum):
    """How well a value's type fits a declared type."""

    NO = 0
    UNKNOWN = 1
    """It depends on something that the snapshot lacks."""
    ANY = 2
    """Only because one side is Any."""
    WIDENED = 3
    GENERIC = 4
    """Exact, once type variables are filled in."""
    EXACT = 5


def worst(fits: Iterable[Fit], at_most: Fit = Fit.EXACT) -> Fit:
    """The worst of some fits. It stops at the first NO."""
    for fit in fits:
        if fit == Fit.NO:
            return fit
        at_most = min(at_most, fit)
    return at_most
