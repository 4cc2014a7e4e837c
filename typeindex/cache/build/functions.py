"""Builds the model's functions from mypy's FuncDef, Decorator and OverloadedFuncDef records."""

from dataclasses import replace
from typing import Any, Final

from typeindex.cache.build.types import UNANNOTATED, Record, TypeBuilder
from typeindex.cache.faults import MAX_VALUES, Fault, over_limit
from typeindex.model import signatures, types
from typeindex.model.nodes import Declaration, Function
from typeindex.model.signatures import Parameter, Signature
from typeindex.model.text import storable

_MAX_PARAMETERS: Final = MAX_VALUES // 2
"""The limit for one module.

A parameter is two values, a name and a kind, and the binary reader does not count the values that it has seen before.
"""

# Python binds these without a decorator. mypy's flags for them vary by version.
_IMPLICIT_BINDINGS: Final = {
    "__new__": "staticmethod",
    "__init_subclass__": "classmethod",
    "__class_getitem__": "classmethod",
}


def deprecation(record: Record) -> str | None:
    """The author's message, without the `function f is deprecated: ` that mypy puts before it."""
    message = record.get("deprecated")
    if message is None:
        return None
    _, found, rest = message.partition(" is deprecated: ")
    return storable(rest if found else message)


def build_function(name: str, record: Record, builder: TypeBuilder) -> Function:
    if record[".class"] == "OverloadedFuncDef":
        return _overloaded(name, record, builder)
    definition = record.get("func", record)
    declaration = _declaration(definition, builder)
    flags = definition["flags"]
    if "is_property" in flags:
        binding: str | None = "property"
    elif "is_class" in flags:
        binding = "classmethod"
    else:
        binding = "staticmethod" if "is_static" in flags else _IMPLICIT_BINDINGS.get(name)
    function = Function([declaration], binding, "is_final" in flags, declaration.deprecation)
    if variable := record.get("var"):
        declaration.decorated_type = _decorated_type(declaration, variable["type"], builder)
        function.is_final |= "is_final" in variable["flags"]
        function.is_settable = "is_settable_property" in variable["flags"]
        if "is_property" in variable["flags"]:
            function.binding = "property"
    return function


def _declaration(record: Record, builder: TypeBuilder) -> Declaration:
    flags = record["flags"]
    names, kinds = record["arg_names"], record["arg_kinds"]
    if record["type"] is None:
        signature = Signature(builder.parameters(kinds, names, [None] * len(kinds)), None)
    else:
        built = record["type"] if type(record["type"]) is Signature else builder.built(record["type"])
        if not isinstance(built, Signature):
            raise Fault("it is damaged: a function's type is not a signature")
        signature = built
        for parameter in signature.parameters:
            if parameter.name is None and any(names):
                signature = replace(signature, parameters=_named(signature.parameters, names))
                break
    builder.parameter_count += len(signature.parameters)
    if builder.parameter_count > _MAX_PARAMETERS:
        raise over_limit(f"{MAX_VALUES:,} values in one entry")
    is_async_generator = "is_async_generator" in flags
    is_async = "is_coroutine" in flags or is_async_generator
    if is_async and signature.returns and signatures.awaited(signature.returns) is UNANNOTATED:
        signature = replace(signature, returns=None)
    is_abstract = record.get("abstract_status") == 1 or "is_abstract" in flags
    return Declaration(signature, is_async, is_async_generator, is_abstract, deprecation(record))


def _named(parameters: list[Parameter], names: list[str | None]) -> list[Parameter]:
    """Fills in the names of positional-only parameters.

    Before mypy 0.920 a definition kept the names that its type dropped.
    """
    named = [
        replace(parameter, name=storable(name)) if parameter.name is None and name is not None else parameter
        for parameter, name in zip(parameters, names, strict=False)
    ]
    return named + parameters[len(named) :]


def _decorated_type(declaration: Declaration, value: Any, builder: TypeBuilder) -> types.Type | None:
    if value is None:
        return None
    built = builder.built(value)
    if isinstance(built, Signature) and _is_unchanged(declaration, built):
        return None
    return builder.type(built)


def _is_unchanged(declaration: Declaration, decorated: Signature) -> bool:
    declared = declaration.signature
    if declared is decorated or declared == decorated:
        return True
    returns = decorated.returns
    if declaration.is_async and returns and signatures.awaited(returns) is UNANNOTATED:
        returns = None
    # By text: a decorator can change why something is Any without changing the type.
    return Signature(decorated.parameters, returns, (), decorated.ends_in_ellipsis).type_text() == declared.type_text()


def _overloaded(name: str, record: Record, builder: TypeBuilder) -> Function:
    # A run of decorated functions of one name that are no overloads leaves only an implementation.
    items = record["items"] or ([record["impl"]] if record["impl"] else [])
    if not items:
        return Function([], None, False, deprecation(record))
    parts = [build_function(name, item, builder) for item in items]
    function = parts[0]
    if function.binding == "property" or "is_property" in record["flags"]:
        function.binding = "property"
        _add_setter(function, record, parts)
    else:
        function.declarations = [part.declarations[0] for part in parts]
        function.is_overloaded = bool(record["items"])
        messages = [part.deprecation for part in parts]
        function.deprecation = None if None in messages else messages[0]
    function.is_final |= "is_final" in record["flags"]
    if (message := deprecation(record)) is not None:
        function.deprecation = message
    return function


def _add_setter(getter: Function, record: Record, parts: list[Function]) -> None:
    index = record.get("setter_index")
    # Without an index, the setter is the one that takes a value; the deleter takes none.
    for part in parts[1:] if index is None else [parts[index]]:
        parameters = part.declarations[0].signature.parameters
        if len(parameters) > 1:
            getter.is_settable = True
            getter.setter_type = parameters[1].type
