"""Hides the secrets in a module's definitions, before they become rows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from typeindex.model import nodes
from typeindex.model.nodes import Binding, Module
from typeindex.model.secrets import (
    NO_HINTS,
    KnownSecrets,
    SourceHints,
    hidden_source,
    hidden_text,
    hidden_type,
    is_credential,
    is_hidden,
    is_method_of_login,
    plain_string,
    spells_name,
)
from typeindex.model.types import Type


def hide_secrets(module: Module, hints: SourceHints = NO_HINTS) -> dict[str, set[str]]:
    """Hides a module's secrets in place.

    Gives the strings that were hidden for their names, by the definition's full name.

    Nodes are replaced and never altered, since a decoder shares them among modules.
    """
    found: dict[str, set[str]] = defaultdict(set)
    _hide_in(module.names, module.name, found)
    if hints.secret or any(found.values()):
        _hide_under_other_names(module, hints, found)
    return {fullname: strings for fullname, strings in found.items() if strings}


def _hide_under_other_names(module: Module, hints: SourceHints, found: dict[str, set[str]]) -> None:
    """Hides the constants that copy a secret or are made of one.

    mypy gives `COPY: Final = PASSWORD` the value too, and joins constants that are added.

    Only the source tells such a constant from one that has the same letters by chance. Without it, neither keeps its
    value: to hide a part of `postgresql` would tell that the password is `postgres`.
    """
    secret, written_out = set(hints.secret), dict(hints.written_out)
    constants = list(_constants(module.names, ""))
    for path, binding, node in constants:
        if path in secret and node.value:
            strings = found[f"{module.name}.{path}"]
            value, type_ = hidden_source(node.value, "secret", found=strings), _type(node.type, "secret", strings)
            binding.node = replace(node, value=value, type=type_)
    secrets = set[str]().union(*found.values())
    known = KnownSecrets(secrets, parts=secrets)
    for path, binding, node in constants:
        if path not in secret and node.value and node.value.endswith(("'", '"')):
            string = plain_string(node.value)
            if string in known and not is_hidden(string) and written_out.get(path) != string:
                found[f"{module.name}.{path}"].add(string)
                binding.node = replace(node, value=None)


def _hide_in(names: dict[str, Binding], prefix: str, found: dict[str, set[str]]) -> None:
    for name, binding in names.items():
        node = binding.node
        if type(node) is nodes.Function:
            if node.deprecation or _has_literal(node.setter_type) or any(map(_may_hold_secret, node.declarations)):
                binding.node = _function(name, node, found[f"{prefix}.{name}"])
        elif type(node) is nodes.Variable:
            if node.value or _has_literal(node.type):
                binding.node = _variable(name, node, found[f"{prefix}.{name}"])
        elif type(node) is nodes.Class:
            _hide_in(node.names, f"{prefix}.{name}", found)
            if node.deprecation or any(_has_literal(field.type) for field in node.fields):
                fields = [replace(field, type=_type(field.type, field.name)) for field in node.fields]
                binding.node = replace(node, fields=fields, deprecation=_text(node.deprecation))
        elif type(node) is nodes.Alias and _has_literal(node.target):
            binding.node = replace(node, target=hidden_type(node.target, name, found[f"{prefix}.{name}"]))


def _constants(names: dict[str, Binding], prefix: str) -> Iterator[tuple[str, Binding, nodes.Variable]]:
    for name, binding in names.items():
        if isinstance(binding.node, nodes.Class):
            yield from _constants(binding.node.names, f"{prefix}{name}.")
        elif isinstance(binding.node, nodes.Variable):
            yield prefix + name, binding, binding.node


def _has_literal(type_: Type | None) -> bool:
    return type_ is not None and "Literal[" in type_.text


def _may_hold_secret(declaration: nodes.Declaration) -> bool:
    for parameter in declaration.signature.parameters:
        if parameter.type and "Literal[" in parameter.type.text and is_credential(parameter.name):
            return True
    returns = declaration.signature.returns
    return bool(declaration.deprecation) or _has_literal(returns) or _has_literal(declaration.decorated_type)


def _type(type_: Type | None, name: str | None, found: set[str] | None = None, is_choice: bool = False) -> Type | None:
    return type_ and hidden_type(type_, name, found, is_choice)


def _text(text: str | None) -> str | None:
    return text and hidden_text(text)


def _variable(name: str, node: nodes.Variable, found: set[str]) -> nodes.Variable:
    value = node.value
    if value and not (node.is_enum_member and (spells_name(name, value) or is_method_of_login(name, value))):
        value = hidden_source(value, name, found=found)
    if node.is_copy and not node.is_enum_member and not is_hidden(value):
        value = None  # It may be another module's secret, and a module's rows cannot depend on other modules.
    type_ = _type(node.type, name, found)
    return node if value == node.value and type_ is node.type else replace(node, value=value, type=type_)


def _function(name: str, node: nodes.Function, found: set[str]) -> nodes.Function:
    declarations = []
    for declaration in node.declarations:
        signature, is_choice = declaration.signature, node.is_overloaded
        parameters = [replace(p, type=_type(p.type, p.name, found, is_choice)) for p in signature.parameters]
        returns = _type(signature.returns, name, found, is_choice)
        declarations.append(
            replace(
                declaration,
                signature=replace(signature, parameters=parameters, returns=returns),
                deprecation=_text(declaration.deprecation),
                decorated_type=_type(declaration.decorated_type, name, found, is_choice),
            )
        )
    setter_type = _type(node.setter_type, name, found)
    return replace(node, declarations=declarations, deprecation=_text(node.deprecation), setter_type=setter_type)
