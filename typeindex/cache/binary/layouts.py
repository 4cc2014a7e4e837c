"""The fields of each record in mypy's binary format, by CACHE_VERSION. Names are those of the JSON format.

To support a new release, add it to RELEASES and give each changed field or flag a `since` or `until`.

A field whose name starts with `-` is of no use to the index: it is checked for damage, and left out of its record.
Neighbours whose names start with `*` are much the same from one record to the next, so they are read once for each
distinct run of bytes. They must be the last fields of their record, or else take a few bytes at most.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import Final, NamedTuple

RELEASES: Final = {0: "1.19.0", 1: "1.19.1", 7: "1.20", 8: "2.0", 10: "2.2", 11: "2.4", 12: "2.5"}
NEWEST: Final = max(RELEASES)
PACKED_FLAGS_SINCE: Final = 7
"""The first cache version that packs a record's flags into one integer. Earlier, each flag is a field."""


@dataclass(frozen=True)
class WireField:
    """A field of a binary record, and the cache versions that write it."""

    name: str
    kind: str
    """`str`, `int`, `bool`, `list`, `dict`, `record` or `constant`; `?` admits None. `flags` packs `bits`.
    `types`, `names` and `ints` are lists of those, and `signature` the type of a function."""
    since: int = 0
    until: int = NEWEST
    bits: tuple["WireField", ...] = ()
    is_used: bool = True
    repeats: bool = False


def _fields(spec: str, since: int = 0, until: int = NEWEST) -> tuple[WireField, ...]:
    pairs = (word.partition(":") for word in spec.split())
    return tuple(
        WireField(name.lstrip("*-"), kind or "bool", since, until, is_used="-" not in name, repeats="*" in name)
        for name, _, kind in pairs
    )


def _flags(*bits: WireField, since: int = 0) -> WireField:
    return WireField("flags", "flags", since, bits=bits, repeats=True)


_FUNCTION_FLAGS = _fields("is_property is_class is_static is_final")
_ARGUMENTS = "arg_types:types arg_kinds:ints arg_names:names"
_VARIABLE = "name:str -fullname:str -id:int -namespace:str"
_BOUNDS = "upper_bound:record default:record"

RECORDS: Final[dict[int, tuple[str, tuple[WireField, ...]]]] = {
    50: (
        "MypyFile",
        _fields("_fullname:str names:dict is_stub path:str is_partial_stub_package future_import_flags:list"),
    ),
    51: (
        "OverloadedFuncDef",
        (
            *_fields("items:list -type:record? -fullname:str impl:record?"),
            _flags(*_FUNCTION_FLAGS),
            *_fields("*deprecated:str? *setter_index:int?"),
        ),
    ),
    52: (
        "FuncDef",
        (
            *_fields("-name:str type:signature? -fullname:str"),
            _flags(
                *_FUNCTION_FLAGS,
                *_fields("is_overload is_generator is_coroutine is_async_generator is_awaitable_coroutine"),
                *_fields("is_decorated is_conditional is_trivial_body is_trivial_self is_mypy_only"),
            ),
            *_fields("*arg_names:names *arg_kinds:ints *abstract_status:int *-dataclass_transform_spec:record?"),
            *_fields("*deprecated:str? *-original_first_arg:str?"),
        ),
    ),
    53: ("Decorator", _fields("func:record var:record -is_overload")),
    54: (
        "Var",
        (
            *_fields("-name:str type:record? -setter_type:record? fullname:str"),
            _flags(
                *_fields("is_self is_cls", until=1),
                *_fields("is_initialized_in_class is_staticmethod is_classmethod is_property"),
                *_fields("is_settable_property is_suppressed_import is_classvar is_abstract_var is_final"),
                *_fields("is_index_var final_unset_in_class final_set_in_init explicit_self_type is_ready"),
                *_fields("is_inferred invalid_partial_type from_module_getattr has_explicit_value"),
                *_fields("allow_incompatible_override"),
                *_fields("is_sentinel", since=11),
            ),
            *_fields("*final_value:constant?"),
        ),
    ),
    55: ("TypeVarExpr", _fields(f"name:str fullname:str values:list {_BOUNDS} variance:int")),
    56: ("ParamSpecExpr", _fields(f"name:str fullname:str {_BOUNDS} variance:int")),
    57: ("TypeVarTupleExpr", _fields(f"tuple_fallback:record name:str fullname:str {_BOUNDS} variance:int")),
    58: (
        "TypeInfo",
        (
            *_fields("names:dict defn:record -module_name:str -fullname:str -abstract_names:list"),
            *_fields("-abstract_statuses:list -type_vars:list -has_param_spec_type bases:types mro:list"),
            *_fields("-_promote:list -alt_promote:record? declared_metaclass:record? metaclass_type:record?"),
            *_fields("tuple_type:record? typeddict_type:record?"),
            _flags(
                *_fields("is_abstract is_enum fallback_to_any meta_fallback_to_any is_named_tuple is_newtype"),
                *_fields("is_protocol runtime_protocol is_final is_disjoint_base is_intersection"),
            ),
            *_fields("*metadata:dict *-slots:list? *-deletable_attributes:list *-self_type:record?"),
            *_fields("*dataclass_transform_spec:record? *deprecated:str?"),
        ),
    ),
    59: (
        "TypeAlias",
        _fields("fullname:str module:str target:record alias_tvars:list no_args normalized python_3_12_type_alias"),
    ),
    60: ("ClassDef", _fields("-name:str type_vars:list -fullname:str")),
    61: (
        "SymbolTableNode",
        _fields("*-kind:int *module_hidden *module_public *implicit *plugin_generated cross_ref:str? node:record?"),
    ),
    82: ("Instance", _fields("type_ref:str args:types last_known_value:record? -extra_attrs:record?")),
    100: ("TypeAliasType", _fields("args:list type_ref:str")),
    101: ("TypeVarType", _fields(f"{_VARIABLE} values:list {_BOUNDS} variance:int")),
    102: ("ParamSpecType", _fields(f"prefix:record {_VARIABLE} flavor:int {_BOUNDS}")),
    103: ("TypeVarTupleType", _fields(f"tuple_fallback:record {_VARIABLE} {_BOUNDS} min_len:int")),
    104: ("UnboundType", _fields("name:str args:list expr:str? expr_fallback:str?")),
    105: ("UnpackType", _fields("type:record")),
    106: ("AnyType", _fields("source_any:record? type_of_any:int missing_import_name:str?")),
    107: ("UninhabitedType", ()),
    108: ("NoneType", ()),
    109: ("DeletedType", _fields("source:str?")),
    110: (
        "CallableType",
        (
            *_fields("*fallback:record"),
            *_fields("*instance_type:record?", since=10),
            _flags(
                *_fields("is_ellipsis_args implicit is_bound from_concatenate imprecise_arg_kinds unpack_kwargs"),
                since=10,
            ),
            *_fields(f"{_ARGUMENTS} ret_type:record -name:str? variables:list"),
            *_fields("is_ellipsis_args implicit is_bound", until=8),
            *_fields("type_guard:record? type_is:record?"),
            *_fields("from_concatenate imprecise_arg_kinds unpack_kwargs", until=8),
        ),
    ),
    111: ("Overloaded", (*_fields("items:list"), *_fields("bound_args:list?", since=12))),
    112: ("TupleType", _fields("partial_fallback:record items:types -implicit")),
    113: (
        "TypedDictType",
        (*_fields("fallback:record items:dict required_keys:list readonly_keys:list"), *_fields("is_closed", since=10)),
    ),
    114: ("LiteralType", _fields("fallback:record value:constant")),
    115: ("UnionType", _fields("items:types -uses_pep604_syntax")),
    116: ("TypeType", (*_fields("item:record"), *_fields("is_type_form", since=10))),
    117: ("Parameters", _fields(f"{_ARGUMENTS} variables:list imprecise_arg_kinds")),
    150: ("ExtraAttrs", _fields("attrs:dict immutable:list mod_name:str?")),
    151: (
        "DataclassTransformSpec",
        _fields("eq_default order_default kw_only_default frozen_default field_specifiers:list"),
    ),
}


class WireLayout(NamedTuple):
    """The fields that one kind of record has in one cache version."""

    record: str
    fields: tuple[WireField, ...]
    flags: tuple[str, ...]
    is_packed: bool


@cache
def layouts(version: int) -> dict[int, WireLayout]:
    """Each record's layout, by tag."""
    result = {}
    is_packed = version >= PACKED_FLAGS_SINCE
    for tag, (record, all_fields) in RECORDS.items():
        fields: list[WireField] = []
        flags: list[WireField] = []
        for field in all_fields:
            if field.since <= version <= field.until:
                bits = [bit for bit in field.bits if bit.since <= version <= bit.until]
                fields += [replace(bit, repeats=True) for bit in bits] if bits and not is_packed else [field]
                flags += bits
        result[tag] = WireLayout(record, tuple(fields), tuple(flag.name for flag in flags), is_packed)
    return result
