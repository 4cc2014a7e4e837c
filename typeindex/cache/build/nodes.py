"""Builds the model's modules, classes and variables from mypy's symbol tables."""

import re
from typing import Final

from typeindex.cache import versions
from typeindex.cache.build.fields import build_fields, is_pydantic_model, typed_dict_key
from typeindex.cache.build.functions import build_function, deprecation
from typeindex.cache.build.types import Record, TypeBuilder, are_plain_names, checked_name
from typeindex.cache.faults import over_limit
from typeindex.model import types
from typeindex.model.nodes import Alias, Binding, Class, CrossRef, Function, Module, Node, Variable
from typeindex.model.signatures import TypeParameter
from typeindex.model.text import constant_source

MAX_SYMBOLS: Final = 250_000

_IMPLICIT_IN_MODULES: Final = frozenset(
    {"__name__", "__doc__", "__file__", "__package__", "__path__", "__annotations__", "__spec__"}
)
_SYNTHETIC_NAMES: Final = frozenset({".class", "_NT", "_DT"})
_SYNTHETIC_FORMS: Final = re.compile(r"__mypy-.*|.+-redefinition\d*", re.DOTALL)
_WRITTEN_BY_MYPY: Final = frozenset(
    {"__init__", "__new__", "__annotations__", "__doc__", "__match_args__", "__replace__", "_asdict", "_make"}
    | {"_replace", "_fields", "_field_defaults", "_field_types", "_source"}
)
"""The members that mypy adds to a NamedTuple or a NewType. It marks only some of them as generated."""
_FUNCTIONS: Final = ("FuncDef", "Decorator", "OverloadedFuncDef")


def build_module(record: Record, builder: TypeBuilder) -> Module:
    return _ModuleBuilder(record, builder).module


class _ModuleBuilder:
    """Walks the symbol tables of one module, within the limit on symbols."""

    def __init__(self, record: Record, builder: TypeBuilder) -> None:
        self.types = builder
        self.symbols_left = MAX_SYMBOLS
        self.is_stub = bool(record["is_stub"])
        self.tells_assignments = "future_import_flags" in record
        self.name = checked_name(record["_fullname"])
        table = {key: value for key, value in record["names"].items() if key not in _IMPLICIT_IN_MODULES}
        self.module = Module(self.name, self.is_stub, self.namespace(self.name, table))

    def namespace(self, prefix: str, table: Record) -> dict[str, Binding]:
        self.symbols_left -= len(table)
        if self.symbols_left < 0:
            raise over_limit(f"{MAX_SYMBOLS:,} symbols in one module")
        names = {}
        start = f"{prefix}."
        are_plain = are_plain_names(table, start)
        # Sorted as mypy writes them, so that a file that was saved in another order gives the same rows.
        for key in sorted(table):
            if key in _SYNTHETIC_NAMES or ("-" in key and _SYNTHETIC_FORMS.fullmatch(key)):
                continue
            symbol, name = table[key], key
            if not are_plain:
                name = checked_name(key)
                checked_name(start + name)
            names[name] = Binding(
                self.node(prefix, name, symbol),
                symbol.get("module_public") is not False,
                symbol.get("module_hidden") is True,
                symbol.get("implicit") is True,
                symbol.get("plugin_generated") is True,
            )
        return names

    def node(self, prefix: str, name: str, symbol: Record) -> Node:
        if "type_override" in symbol:
            raise versions.too_old("0.610 or older")
        if (target := symbol.get("cross_ref")) is not None:
            return CrossRef(checked_name(target))
        record = symbol.get("node")
        if record is None:
            return CrossRef(None)
        kind = record[".class"]
        if kind in _FUNCTIONS:
            return build_function(name, record, self.types)
        fullname = f"{prefix}.{name}"
        if kind == "Var":
            return self.variable(fullname, record, prefix == self.name)
        if kind == "TypeInfo":
            return self.class_(fullname, record)
        if kind == "TypeAlias":
            return self.alias(record)
        declare = {
            "TypeVarExpr": self.types.type_var,
            "ParamSpecExpr": self.types.param_spec,
            "TypeVarTupleExpr": self.types.type_var_tuple,
        }[kind]
        parameter = declare(record).parameter
        assert parameter
        return parameter

    def variable(self, fullname: str, record: Record, is_global: bool) -> Variable | CrossRef:
        flags = record["flags"]
        if "is_suppressed_import" in flags:
            return CrossRef(None)
        # A name served by a module's `__getattr__` is copied into each importer.
        # Before 0.900 it has no flag, but no other variable of a module keeps another module's name.
        if "from_module_getattr" in flags or (is_global and "." in (record["fullname"] or "")):
            target = checked_name(record["fullname"])
            if target != fullname:
                return CrossRef(target)
        is_final = "is_final" in flags
        value = record.get("final_value")
        if value is not None and isinstance(value, int | float | complex | str):
            value = constant_source(value)
        else:
            value = self.types.detailed(record["type"]).value if is_final and record["type"] is not None else None
        is_classvar, is_abstract = "is_classvar" in flags, "is_abstract_var" in flags
        is_read_only = "is_property" in flags and "is_settable_property" not in flags
        # mypy gives a `final_value` to each string that it can work out from the module's own top-level constants.
        is_copy = record.get("final_value") is None and (value or "").startswith(("'", '"'))
        type_ = self.types.annotation(record["type"])
        traits = is_final, is_classvar, is_abstract, is_read_only
        return Variable(type_, value, *traits, is_copy=is_copy, is_inferred="is_inferred" in flags)

    def alias(self, record: Record) -> Alias:
        declared = record["alias_tvars"]
        if not any(isinstance(item, str) for item in declared):
            target = self.types.type(record["target"])
            return Alias(target, self.types.type_parameters(declared))
        names = [checked_name(item).rpartition(".")[2] for item in declared]
        self.types.alias_variables = names
        target = self.types.type(record["target"])
        self.types.alias_variables = ()
        return Alias(target, [TypeParameter(name, "type_var") for name in names])

    def class_(self, fullname: str, record: Record) -> Class:
        if "mro" not in record:
            raise versions.too_old("0.590 or older")
        flags, metadata = record["flags"], record.get("metadata", {})
        names = self.namespace(fullname, record["names"])
        if "is_enum" in flags:
            self.mark_enum_members(names, record)
        if "is_named_tuple" in flags or "is_newtype" in flags:
            for name in _WRITTEN_BY_MYPY & names.keys():
                names[name].is_generated = True
        fields = build_fields(names, record, self.types)
        typed_dict = None if record["typeddict_type"] is None else self.types.detailed(record["typeddict_type"])
        for key in typed_dict.keys if typed_dict else ():
            field, member = typed_dict_key(key)
            fields.append(field)
            names[field.name] = Binding(member)
        # mypy marks a dataclass field without a default as if it were assigned to `self`.
        for name in {field.name for field in fields} & names.keys():
            names[name].is_set_on_self = False
        metaclass = record.get("metaclass_type") or record["declared_metaclass"]
        return Class(
            names,
            bases=list(self.types.all(record["bases"])),
            ancestors=list(map(checked_name, record["mro"])),
            type_parameters=self.types.type_parameters(record["defn"]["type_vars"]),
            fields=fields,
            metaclass=self.types.type(metaclass).name if metaclass else None,
            deprecation=deprecation(record),
            is_protocol="is_protocol" in flags,
            is_abstract="is_abstract" in flags,
            is_final="is_final" in flags,
            is_enum="is_enum" in flags,
            is_dataclass="dataclass" in metadata or is_pydantic_model(record),
            is_named_tuple="is_named_tuple" in flags,
            is_tuple=record["tuple_type"] is not None,
            is_typed_dict=typed_dict is not None,
            is_new_type="is_newtype" in flags,
            has_unknown_base="fallback_to_any" in flags,
            is_closed=typed_dict is not None and typed_dict.is_closed,
            transforms_subclasses=record.get("dataclass_transform_spec") is not None or is_pydantic_model(record),
        )

    def mark_enum_members(self, names: dict[str, Binding], record: Record) -> None:
        # Until mypy 1.14, which brought `deprecated`, a stub declared a member with an annotation alone.
        needs_value = self.tells_assignments and ("deprecated" in record or not self.is_stub)
        for key, symbol in record["names"].items():
            binding = names.get(checked_name(key))
            if binding and isinstance(binding.node, Function) and _is_marked_member(binding.node):
                binding.node = Variable(binding.node.declarations[0].decorated_type, is_enum_member=True)
                continue
            if not binding or not isinstance(binding.node, Variable) or binding.is_set_on_self:
                continue
            type_ = binding.node.type or types.OTHER_ANY
            binding.node.is_enum_member = not (
                key.startswith("__")
                or (key.startswith("_") and key.endswith("_"))
                or (needs_value and "has_explicit_value" not in symbol["node"]["flags"])
                or (not needs_value and key in ("name", "value"))
                or type_.kind == types.CALLABLE
                or type_.name in ("Overload", "enum.nonmember")
            )


def _is_marked_member(function: Function) -> bool:
    """Whether a function has `@enum.member`. A cache keeps no decorators, but it keeps the type that they return."""
    decorated = function.declarations[0].decorated_type if function.declarations else None
    return decorated is not None and decorated.name == "enum.member"
