"""Builds the model's types from mypy's type records. Both formats arrive with the JSON format's field names."""

import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, Final

from typeindex.cache.faults import MAX_NAME_BYTES, MAX_TYPE_TEXT, Fault, over_limit
from typeindex.model import signatures, types
from typeindex.model.secrets import hidden_source, numbered_hidden_literals
from typeindex.model.signatures import Parameter, Signature, TypeParameter
from typeindex.model.text import constant_source, storable
from typeindex.model.types import Type

Record = dict[str, Any]

UNANNOTATED: Final = Type(types.ANY, "other")
"""mypy's Any for a missing annotation.

It is compared by identity, and becomes None where it is a whole annotation, and an Any inside a type.
"""

_ANYS: Final = {
    1: UNANNOTATED,
    2: types.EXPLICIT_ANY,
    3: Type(types.ANY, "missing_import"),
    4: Type(types.ANY, "omitted_generics"),
    5: Type(types.ANY, "error"),
}
_NO_DEFAULT: Final = _ANYS[4]
_FROM_MISSING_IMPORT: Final = 3
_FROM_ANOTHER_ANY: Final = 7
_VARIANCES: Final = {0: "invariant", 1: "covariant", 2: "contravariant", 3: "inferred"}
_FLAVORS: Final = {1: ".args", 2: ".kwargs"}
_ARGUMENT_KINDS: Final = {
    0: (signatures.POSITIONAL_OR_KEYWORD, False),
    1: (signatures.POSITIONAL_OR_KEYWORD, True),
    2: (signatures.VAR_POSITIONAL, False),
    3: (signatures.KEYWORD_ONLY, False),
    4: (signatures.VAR_KEYWORD, False),
    5: (signatures.KEYWORD_ONLY, True),
}
_FUNCTION_CLASSES: Final = frozenset({"builtins.function", "types.FunctionType", "types.MethodType"})
_SURELY_SHORT: Final = MAX_NAME_BYTES // 4
_ANONYMOUS_DICTS: Final = ("typing.", "typing_extensions.", "mypy_extensions.")


@dataclass(slots=True)
class DetailedType:
    """A type, with details that a declaration needs and that `Type` does not keep."""

    type: Type
    parameter: TypeParameter | None = None
    """The declaration, if the type is a type variable."""
    value: str | None = None
    """The value as source, if the type is an instance whose value mypy knows."""
    keys: tuple[Type, ...] = ()
    """The keys, if the type is a TypedDict."""
    is_closed: bool = False
    """Whether the type is a closed TypedDict."""


Built = Type | Signature | DetailedType


def checked_name(value: object) -> str:
    """Gives a name from a cache in a form that can be stored. Raises a `Fault` if it is no string, or too long."""
    if type(value) is str and len(value) <= _SURELY_SHORT and value.isprintable():
        return value
    if not isinstance(value, str):
        raise Fault(f"it is damaged: a {type(value).__name__} stands where a name belongs")
    value = storable(value)
    if len(value.encode()) > MAX_NAME_BYTES:
        raise over_limit(f"{MAX_NAME_BYTES:,} bytes in a name")
    return value


def are_plain_names(values: Collection[str], prefix: str = "") -> bool:
    """Whether `checked_name` would leave all the names unchanged, even after `prefix`.

    This is much quicker than checking each.
    """
    return (prefix + "".join(values)).isprintable() and len(prefix) + max(map(len, values), default=0) <= _SURELY_SHORT


class TypeBuilder:
    """Builds the types of one module after another. What it gives may be shared, and nobody may change it."""

    def __init__(self) -> None:
        self.alias_variables: Collection[str] = ()
        """The variables of the generic alias that is being built.

        Before mypy 1.0, they are unbound names in its target.
        """
        self._classes: dict[str, Type] = {}
        self._parameter_names: dict[str, str] = {}
        self._callables: dict[int, tuple[Signature, Type]] = {}
        """The type of each signature, keyed by the signature's `id`. Holding the signature keeps that unique."""
        self.text_size = 0
        self.parameter_count = 0
        self.builders: dict[str, Callable[[Record], Built]] = {
            "Instance": self._instance,
            "TypeAliasType": self._instance,
            "AnyType": self._any,
            "NoneType": lambda record: types.NONE,
            "NoneTyp": lambda record: types.NONE,
            "UninhabitedType": lambda record: types.NEVER,
            "DeletedType": lambda record: types.OTHER_ANY,
            "UnboundType": self._unbound,
            "UnionType": lambda record: self.counted(types.union(numbered_hidden_literals(self.all(record["items"])))),
            "CallableType": self._callable,
            "Overloaded": self._overloaded,
            "Parameters": self._parameters,
            "TupleType": self._tuple,
            "TypedDictType": self._typed_dict,
            "LiteralType": self._literal,
            "TypeType": self._class_object,
            "UnpackType": lambda record: self.counted(Type(types.STAR, "", (self.type(record["type"]),))),
            "TypeVarType": self.type_var,
            "TypeVarDef": self.type_var,
            "ParamSpecType": self.param_spec,
            "ParamSpecDef": self.param_spec,
            "TypeVarTupleType": self.type_var_tuple,
        }

    def start_module(self) -> None:
        """Resets the counts, since the limits apply to each module."""
        self.alias_variables = ()
        self.text_size = self.parameter_count = 0

    def built(self, value: Any) -> Built:
        """Builds a type record, or passes on one that is built already.

        The binary reader builds from the leaves up, and the JSON reader from the root down.
        """
        kind = type(value)
        if kind is str:
            return self._classes.get(value) or self._classes.setdefault(value, self._named(value, ()))
        if kind is dict:
            return self.builders[value[".class"]](value)
        if kind is Type or kind is Signature or kind is DetailedType:
            result: Built = value
            return result
        raise Fault(f"it is damaged: a {kind.__name__} stands where a type belongs")

    def type(self, value: Any) -> Type:
        if type(value) is Type:
            return value
        if type(value) is DetailedType:
            return value.type
        if type(value) is str and value in self._classes:
            return self._classes[value]
        built = self.built(value)
        if isinstance(built, Type):
            return built
        if isinstance(built, DetailedType):
            return built.type
        if id(built) not in self._callables:
            self._callables[id(built)] = built, self.counted(built.as_type())
        return self._callables[id(built)][1]

    def all(self, values: list[Any]) -> tuple[Type, ...]:
        return tuple([value if type(value) is Type else self.type(value) for value in values])

    def annotation(self, value: Any) -> Type | None:
        type_ = value if value is None or type(value) is Type else self.type(value)
        return None if type_ is UNANNOTATED else type_

    def detailed(self, value: Any) -> DetailedType:
        built = self.built(value)
        return built if isinstance(built, DetailedType) else DetailedType(self.type(built))

    def counted(self, type_: Type) -> Type:
        """Counts a new type against the module's limits, and gives it back."""
        self.text_size += len(type_.key) + len(type_.text)
        if self.text_size > MAX_TYPE_TEXT:
            raise over_limit(f"{MAX_TYPE_TEXT >> 20} Mi characters of type text in one module")
        if type_.depth > types.MAX_DEPTH:
            raise over_limit(f"{types.MAX_DEPTH} levels in a type")
        return type_

    def type_parameters(self, values: list[Any]) -> list[TypeParameter]:
        declared = [self.detailed(value).parameter for value in values]
        # Self is a type variable to mypy, but nobody declared it.
        return [parameter for parameter in declared if parameter and parameter.name != "Self"]

    def parameters(self, kinds: Sequence[int], names: list[Any], values: list[Any]) -> list[Parameter]:
        if not len(kinds) == len(names) == len(values):
            raise Fault("it is damaged: a signature's lists of kinds, names and types differ in length")
        result: list[Parameter] = []
        checked = self._parameter_names
        last_unnamed = -1
        for number, name, value in zip(kinds, names, values):  # noqa: B905 (a keyword makes `zip` slow)
            kind, has_default = _ARGUMENT_KINDS[number]
            if name is not None:
                name = checked.get(name) or self._new_parameter_name(name)
            elif number < 2:
                last_unnamed = len(result)
            type_ = value if value is None or type(value) is Type else self.type(value)
            result.append(Parameter(name, kind, has_default, None if type_ is UNANNOTATED else type_))
        # In `def f(self, __x)`, `self` keeps its name, yet no call can pass it by keyword.
        if last_unnamed >= 0:
            for parameter in result[: last_unnamed + 1]:
                if parameter.kind == signatures.POSITIONAL_OR_KEYWORD:
                    parameter.kind = signatures.POSITIONAL_ONLY
        return result

    def _new_parameter_name(self, name: str) -> str:
        self.text_size += len(name)
        return self._parameter_names.setdefault(name, checked_name(name))

    def _named(self, name: str, args: tuple[Type, ...]) -> Type:
        if name == "builtins.None":
            return types.NONE
        return self.counted(Type(types.NAMED, checked_name(name), args))

    def _instance(self, record: Record) -> Built:
        type_ = self._named(record["type_ref"], self.all(record["args"]))
        if known := record.get("last_known_value"):
            literal = self.type(known)
            return DetailedType(type_, value=literal.name if literal.kind == types.LITERAL else None)
        return type_

    def _any(self, record: Record) -> Type:
        number = record["type_of_any"]
        if number == _FROM_ANOTHER_ANY and record.get("source_any"):
            source = self.type(record["source_any"])
            return types.OTHER_ANY if source is UNANNOTATED else source
        if number == _FROM_MISSING_IMPORT and (name := record.get("missing_import_name")):
            return types.missing_any(checked_name(name))
        return _ANYS.get(number, types.OTHER_ANY)

    def _unbound(self, record: Record) -> Type:
        name = checked_name(record["name"]).rpartition(".")[2]
        return Type(types.VARIABLE, name) if name in self.alias_variables else types.OTHER_ANY

    def _callable(self, record: Record) -> Built:
        returns = self.annotation(record["ret_type"])
        # A class used as a value is a callable whose own class is a metaclass.
        if returns is not types.NEVER and self.type(record["fallback"]).name not in _FUNCTION_CLASSES:
            return self.counted(types.wrapped("type", self.type(record.get("instance_type") or record["ret_type"])))
        if guarded := record.get("type_guard"):
            returns = self._guard("TypeGuard", guarded, returns)
        elif guarded := record.get("type_is"):
            returns = self._guard("TypeIs", guarded, returns)
        parameters = self.parameters(record["arg_kinds"], record["arg_names"], record["arg_types"])
        flags = record.get("flags", ())  # These are fields in one format and bits in the other.
        if ("unpack_kwargs" in flags or record.get("unpack_kwargs")) and parameters[-1].type:
            parameters[-1].type = types.wrapped("Unpack", parameters[-1].type)
        variables = self.type_parameters(record["variables"]) if record["variables"] else ()
        is_ellipsis = "is_ellipsis_args" in flags or bool(record.get("is_ellipsis_args"))
        return Signature(parameters, returns, variables, is_ellipsis)

    def _guard(self, wrapper: str, guarded: Any, returns: Type | None) -> Type:
        guard = self.counted(types.wrapped(wrapper, self.type(guarded)))
        if returns and signatures.awaited(returns) is not returns:
            return types.rebuilt(returns, (*returns.args[:2], guard))
        return guard

    def _overloaded(self, record: Record) -> Built:
        items = [self.built(item) for item in record["items"]]
        if items and isinstance(items[0], Type) and items[0].is_wrapped_in("type"):
            return items[0]
        return self.counted(types.wrapped("Overload", *self.all(items)))

    def _parameters(self, record: Record) -> Type:
        parameters = self.parameters(record["arg_kinds"], record["arg_names"], record["arg_types"])
        # Unlike a callable, this record has no flag for `...`.
        is_ellipsis = all(p.name is None and p.type and p.type.kind == types.ANY for p in parameters[-2:])
        return self.counted(signatures.parameters_type(parameters, is_ellipsis))

    def _tuple(self, record: Record) -> Type:
        fallback = self.type(record.get("partial_fallback") or record["fallback"])
        if fallback.name != types.TUPLE_CLASS:
            return fallback
        return self.counted(Type(types.TUPLE, "", self.all(record["items"])))

    def _typed_dict(self, record: Record) -> DetailedType:
        required, read_only = set(record["required_keys"]), set(record.get("readonly_keys", ()))
        keys = []
        # Sorted, as the binary format has lost the declared order.
        for name, value in sorted(dict(record["items"]).items()):
            type_ = self.type(value)
            if name not in required:
                type_ = types.wrapped("NotRequired", type_)
            if name in read_only:
                type_ = types.wrapped("ReadOnly", type_)
            keys.append(self.counted(Type(types.KEY, checked_name(name), (type_,))))
        type_ = self.type(record["fallback"])
        if type_.name.startswith(_ANONYMOUS_DICTS) and type_.name.endswith("._TypedDict"):
            type_ = self.counted(Type(types.TYPED_DICT, "", tuple(keys)))
        return DetailedType(type_, keys=tuple(keys), is_closed=bool(record.get("is_closed")))

    def _literal(self, record: Record) -> Type:
        fallback, value = self.type(record["fallback"]), record["value"]
        if value is None:  # orjson's spelling of infinity
            return fallback
        if isinstance(value, dict):
            source = checked_name(value["fullname"])
        elif isinstance(value, str) and fallback.name == "builtins.bytes":
            with warnings.catch_warnings(action="ignore"):
                source = repr(value.encode().decode("unicode_escape").encode("latin-1"))
        elif isinstance(value, str) and fallback.name not in ("builtins.str", "builtins.unicode"):
            source = checked_name(f"{fallback.name}.{value}")
        else:
            source = constant_source(value)
        return self.counted(Type(types.LITERAL, hidden_source(source), (fallback,)))

    def _class_object(self, record: Record) -> Type:
        item = self.type(record["item"])
        if record.get("is_type_form"):
            return self.counted(types.wrapped("TypeForm", item))
        return self.counted(types.union(types.wrapped("type", member) for member in item.members))

    def _declared(self, record: Record, kind: str) -> TypeParameter:
        default = self.type(record["default"]) if record.get("default") else _NO_DEFAULT
        # A variable keeps the spelling of its use, such as `compat.T`.
        name = checked_name(record["name"]).rpartition(".")[2]
        return TypeParameter(name, kind, default=None if default is _NO_DEFAULT else default)

    def type_var(self, record: Record) -> DetailedType:
        parameter = self._declared(record, "type_var")
        bound = self.type(record["upper_bound"])
        parameter.bound = None if bound.name == types.OBJECT_CLASS else bound
        parameter.constraints = self.all(record["values"])
        parameter.variance = _VARIANCES[record["variance"]]
        limit = types.union(parameter.constraints) if parameter.constraints else parameter.bound
        return DetailedType(self.counted(Type(types.VARIABLE, parameter.name, (limit,) if limit else ())), parameter)

    def param_spec(self, record: Record) -> DetailedType:
        parameter = self._declared(record, "param_spec")
        flavor = _FLAVORS.get(record.get("flavor", 0), "")
        type_ = Type(types.VARIABLE, parameter.name + flavor)
        if not flavor and record.get("prefix") and (prefix := self.type(record["prefix"]).args):
            type_ = self.counted(types.wrapped("Concatenate", *prefix, type_))
        return DetailedType(type_, parameter)

    def type_var_tuple(self, record: Record) -> DetailedType:
        parameter = self._declared(record, "type_var_tuple")
        return DetailedType(Type(types.VARIABLE, parameter.name), parameter)
