"""What a module's source says will happen at run time, where mypy does not follow it."""

from typing import Final, NamedTuple

from typeindex.model.secrets import hidden_message
from typeindex.model.text import storable

ALL: Final = "all"  # name: `__all__`; value: WHOLE or PARTIAL
LISTED: Final = "listed"  # name: a name in `__all__`
LISTS_ALL_OF: Final = "lists_all_of"  # name: a module whose `__all__` is part of this one's
LISTS_PUBLIC_OF: Final = "lists_public_of"  # name: a module whose public names are, as by `dir()`
STAR_IMPORT: Final = "star_import"  # name: the module
GUARDED: Final = "guarded"  # name: one that a `try` imports; value: the full name that it tries
FALLBACK: Final = "fallback"  # name: such a name; value: the full name that it stands for if that fails
FALLBACK_DEF: Final = "fallback_def"  # name: such a name; value: the signature of the `def` that it is if that fails
USED: Final = "used"  # name: one that is read by a module which defines no function or class, and is no package
GETTER: Final = "getter"  # name: `Class.x`, of `x = property(...)`; value: the function's name, or empty
SETTER: Final = "setter"  # likewise, if it has one
EQUALITY: Final = "equality"  # name: a dataclass or an attrs class; value: GENERATED or INHERITED
HASH: Final = "hash"  # name: likewise; value: GENERATED, INHERITED or REMOVED
MATCH_ARGS: Final = "match_args"  # name: a class; value: the names in its `__match_args__`, with commas
VALUE: Final = "value"  # name: a constant, or `Class.x` of a constant or a field; value: its source, or its default's
TYPE_ONLY: Final = "type_only"  # name: one that is imported under `TYPE_CHECKING`, and bound nowhere else
DEPRECATED: Final = "deprecated"  # name: a function, `Class.method` or a class; value: what its warning says, if known
IN_TEMPLATE: Final = "in_template"  # name: the last name of a definition here; value: a template that spells it
IN_PATH: Final = "in_path"  # likewise; value: a file with a dotted path to it. An empty name stands for the module.
IN_STRING: Final = "in_string"  # likewise; value: a module with a string that spells it
IN_OTHER_CODE: Final = "in_other_code"  # likewise; value: a notebook or a script that spells it, and is not indexed
BY_PREFIX: Final = "by_prefix"  # likewise; value: a module that builds a name which starts or ends like it

WHOLE: Final = "whole"
PARTIAL: Final = "partial"
GENERATED: Final = "generated"
INHERITED: Final = "inherited"
REMOVED: Final = "removed"


class RuntimeFact(NamedTuple):
    """One thing that a source says of run time. The comments on the kinds say what `name` and `value` hold."""

    kind: str
    name: str
    value: str = ""


BOUND: Final = "bound"
SERVED: Final = "served"
REFUSED: Final = "refused"
OPEN: Final = "open"
ANY_OTHER: Final = "*"
_LONGEST_NOTE: Final = 300


class RuntimeName(NamedTuple):
    """Whether a module has a name when it runs.

    Its source has it `BOUND`, its `__getattr__` has it `SERVED`, or it is `REFUSED`. The name `ANY_OTHER` stands for
    those without a row, which are refused or left `OPEN`.
    """

    name: str
    state: str
    note: str = ""
    """The warning with which it is served, or the error with which it is refused."""


def stored_note(message: str) -> str:
    """A library's warning or error as it is stored: on one line, short, and without secrets."""
    line = hidden_message(" ".join(storable(message).split()))
    return line if len(line) <= _LONGEST_NOTE else f"{line[: _LONGEST_NOTE - 1]}…"
