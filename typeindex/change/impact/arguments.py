"""The arguments of a recorded call, with their types read back from text."""

from functools import lru_cache
from typing import Final

from typeindex.definitions.calls import Argument, erased
from typeindex.errors import InputError
from typeindex.model import types
from typeindex.model.parse import parse_type
from typeindex.model.types import Type
from typeindex.query.references.occurrences import RecordedCall

_LITERAL_STARTS: Final = tuple("'\"-0123456789")


@lru_cache(maxsize=10_000)
def recorded_type(text: str | None, value: str | None = None) -> Type:
    """The type of an argument. A constant has its literal type, and a type variable, whose bound is lost, is Any."""
    try:
        type_ = erased(parse_type(text or "Any"))
        if value and type_.kind == types.NAMED and not type_.args:
            is_literal = value.startswith((*_LITERAL_STARTS, "b'", 'b"', "True", "False", f"{type_.name}."))
            literal = parse_type(f"Literal[{value}]") if is_literal and type_.name != "builtins.float" else type_
            return literal if literal.args == (type_,) else type_
    except InputError:
        return recorded_type(text) if value else types.OTHER_ANY
    return type_


def arguments_of(call: RecordedCall) -> tuple[Argument, ...]:
    return tuple(
        Argument(each.kind, each.keyword, recorded_type(each.type, each.value), each.value is not None)
        for each in call.arguments
    )
