"""Whether a value of one type can stand where another is expected, by mypy's rules.

`Judge` solves type variables and ends recursion; each other module has the rules for one kind of target.
What could not be compared is UNKNOWN, never a fit.
"""

from typeindex.analysis.assignability.classes import NAMED_TUPLE_BASES, PROMOTIONS
from typeindex.analysis.assignability.fit import Fit
from typeindex.analysis.assignability.judge import Judge
from typeindex.analysis.assignability.variables import has_solvable, is_solvable, rigid

__all__ = ["NAMED_TUPLE_BASES", "PROMOTIONS", "Fit", "Judge", "has_solvable", "is_solvable", "rigid"]
