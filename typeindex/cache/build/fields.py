"""The fields of a class, from what mypy and its plugins recorded of it."""

from typing import Final

from typeindex.cache.build.types import Record, TypeBuilder, checked_name
from typeindex.model import signatures, types
from typeindex.model.nodes import Binding, Field, Function, Variable
from typeindex.model.signatures import Parameter

_PYDANTIC: Final = "pydantic-mypy-metadata"
"""pydantic's plugin turns off mypy's `dataclass_transform`, and keeps the fields under this key."""


def is_pydantic_model(record: Record) -> bool:
    """Whether pydantic's plugin made the class work like a dataclass."""
    return _PYDANTIC in record.get("metadata", {})


def build_fields(names: dict[str, Binding], record: Record, builder: TypeBuilder) -> list[Field]:
    """Lists the fields of the class that `record` describes. `names` holds its members."""
    metadata = record.get("metadata", {})
    if "is_named_tuple" in record["flags"]:
        return [
            Field(parameter.name or f"_{position}", position, parameter.type, not parameter.has_default)
            for position, parameter in enumerate(_constructor_parameters(names.get("__new__") or names.get("__init__")))
        ]
    if "dataclass" in metadata:
        attributes = metadata["dataclass"].get("attributes", ())
        if isinstance(attributes, dict):  # until 0.720
            attributes = attributes.values()
        return [_field(position, item, names, builder) for position, item in enumerate(attributes)]
    if "attrs" in metadata:
        # attrs takes a private attribute by its name without the underscores.
        return [
            _field(position, item | {"alias": item.get("alias") or item["name"].lstrip("_")}, names, builder)
            for position, item in enumerate(metadata["attrs"].get("attributes", ()))
        ]
    return _pydantic_fields(metadata[_PYDANTIC], names, builder) if _PYDANTIC in metadata else []


def typed_dict_key(key: types.Type) -> tuple[Field, Variable]:
    """A TypedDict's key as a field, and as the member that mypy does not list."""
    type_ = key.args[0]
    if is_read_only := type_.is_wrapped_in("ReadOnly"):
        type_ = type_.args[0]
    if is_optional := type_.is_wrapped_in("NotRequired"):
        type_ = type_.args[0]
    field = Field(key.name, None, type_, not is_optional, is_keyword_only=True)
    return field, Variable(type_, is_read_only=is_read_only)


def _field(position: int | None, item: Record, names: dict[str, Binding], builder: TypeBuilder) -> Field:
    name = checked_name(item["name"])
    own = names[name].node if name in names else None
    type_ = builder.annotation(item.get("type") or item.get("init_type"))
    if type_ is None and isinstance(own, Variable):
        type_ = own.type
    is_in_init = bool(item.get("is_in_init", item.get("init", True)))
    is_required = is_in_init and not item["has_default"]
    alias = checked_name(item["alias"]) if is_in_init and item.get("alias") not in (None, name) else None
    return Field(name, position, type_, is_required, bool(item.get("kw_only")), is_in_init, alias)


def _pydantic_fields(metadata: Record, names: dict[str, Binding], builder: TypeBuilder) -> list[Field]:
    """Lists the fields of a pydantic model.

    A cache sorts them by name, so their order comes from the constructor, where that names them.
    """
    parameters = _constructor_parameters(names.get("__init__"))
    positions = {p.name: position for position, p in enumerate(parameters) if p.kind not in signatures.VARIADIC}
    fields = []
    for _, item in sorted(metadata.get("fields", {}).items()):
        # The plugin of pydantic 1 records `is_required`, and no type.
        field = _field(None, {"has_default": not item.get("is_required")} | item, names, builder)
        field.position = positions.get(field.alias or field.name, positions.get(field.name))
        field.is_keyword_only = field.position is None or parameters[field.position].kind == signatures.KEYWORD_ONLY
        fields.append(field)
    return fields


def _constructor_parameters(constructor: Binding | None) -> list[Parameter]:
    """Gives a constructor's parameters, without `self` or `cls`."""
    if not constructor or not isinstance(constructor.node, Function) or not constructor.node.declarations:
        return []
    return constructor.node.declarations[0].signature.parameters[1:]
