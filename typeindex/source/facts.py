"""Pairs a module's stored definitions with the statements that made them. One that is in doubt gets no facts."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Final, NamedTuple

from typeindex.model import signatures
from typeindex.model.nodes import FUNCTION_KINDS
from typeindex.model.signatures import Parameter
from typeindex.model.text import storable
from typeindex.model.types import Type
from typeindex.source.outline import BindingStatement, Def, Outline, decorators, outline, parse

_ACCESSORS: Final = frozenset({"getter", "setter", "deleter"})


@dataclass(slots=True)
class StoredSignature:
    """A signature in the index, to be paired with its `def`."""

    id: int
    is_overload: bool
    is_async: bool
    returns: Type | None
    parameters: list[Parameter] = field(default_factory=list)


@dataclass(slots=True)
class StoredSymbol:
    """A symbol in the index, to be paired with the statement that defines it."""

    id: int
    class_id: int | None
    name: str
    kind: str
    signatures: list[StoredSignature] = field(default_factory=list)


class SymbolFact(NamedTuple):
    """A symbol's line and docstring."""

    symbol_id: int
    line: int
    doc: str | None
    end_line: int | None = None
    docstring: str | None = None


class SignatureFact(NamedTuple):
    """A signature's line, docstring and text, with the defaults that the source gives."""

    signature_id: int
    line: int
    doc: str | None
    signature: str
    end_line: int | None = None
    docstring: str | None = None


class ArgumentFact(NamedTuple):
    """A parameter's name and default, as the source writes them."""

    signature_id: int
    position: int
    name: str
    default_value: str | None


class MissingFact(NamedTuple):
    """The package that mypy could not import, and so left one of a symbol's types unknown."""

    symbol_id: int
    number: int
    package: str


@dataclass
class Facts:
    """All that one module's source adds to what its cache entry says."""

    symbols: list[SymbolFact] = field(default_factory=list)
    signatures: list[SignatureFact] = field(default_factory=list)
    arguments: list[ArgumentFact] = field(default_factory=list)
    missing: list[MissingFact] = field(default_factory=list)


class _Written(NamedTuple):
    """A parameter in the source."""

    name: str
    kind: str
    default: ast.expr | None


def read_facts(source: bytes, symbols: Sequence[StoredSymbol], python: tuple[int, ...], is_stub: bool) -> Facts:
    """`symbols` has each class before its members. Raises what `ast.parse` raises."""
    facts = Facts()
    scopes: dict[int | None, Outline] = {None: outline(parse(source), python)}
    for symbol in symbols:
        scope = scopes.get(symbol.class_id)
        if scope is None:
            continue
        bindings = scope.names.get(symbol.name, [])
        if symbol.kind in FUNCTION_KINDS:
            _add_function(facts, symbol, bindings, is_stub)
        elif symbol.kind == "class":
            if found := _first([binding for binding in bindings if _can_make_class(binding.node)]):
                facts.symbols.append(SymbolFact(symbol.id, found.line, _doc(found.node)))
                if isinstance(found.node, ast.ClassDef):
                    scopes[symbol.id] = outline(found.node, python)
        else:
            assigned = [binding for binding in bindings if not isinstance(binding.node, Def | ast.ClassDef)]
            if found := _first([*assigned, *scope.on_self.get(symbol.name, ())]):
                facts.symbols.append(SymbolFact(symbol.id, found.line, None))
    return facts


def _first(bindings: Sequence[BindingStatement]) -> BindingStatement | None:
    """Of several definitions, mypy keeps the first that it reads."""
    return bindings[0] if bindings and (bindings[0].is_sure or len(bindings) == 1) else None


def _can_make_class(node: ast.AST) -> bool:
    """A call can: `NewType(...)`, `NamedTuple(...)`."""
    return isinstance(node, ast.ClassDef) or (isinstance(node, ast.Assign) and isinstance(node.value, ast.Call))


def _add_function(facts: Facts, symbol: StoredSymbol, bindings: Sequence[BindingStatement], is_stub: bool) -> None:
    defs = {binding.node: binding for binding in bindings if isinstance(binding.node, Def)}
    shared_doc = None
    if not symbol.signatures:
        return
    if symbol.signatures[0].is_overload:
        overloads = [node for node in defs if any(name.endswith("overload") for name in decorators(node))]
        plain = [node for node in defs if node not in overloads]
        if len(overloads) != len(symbol.signatures) or not all(map(_fits, overloads, symbol.signatures)):
            return
        chosen = overloads
        if len(plain) == 1 and plain[0].lineno > overloads[-1].lineno:
            shared_doc = _doc(plain[0])
    else:
        plain = [node for node in defs if symbol.kind != "property" or _ACCESSORS.isdisjoint(decorators(node))]
        chosen = [node for node in plain if _fits(node, symbol.signatures[0])]
        if len(chosen) > 1:
            # The first does not always win: mypy merges a run of decorated functions, and lets `_` be redefined.
            is_settled = defs[chosen[0]].is_sure and symbol.name != "_" and not any(n.decorator_list for n in plain)
            chosen = chosen[:1] if is_settled else []
        if not chosen:
            return
    facts.symbols.append(SymbolFact(symbol.id, chosen[0].lineno, shared_doc or _doc(chosen[0])))
    for node, signature in zip(chosen, symbol.signatures, strict=True):
        written = _parameters(node)
        defaults = [_default(item.default, is_stub or signature.is_overload) for item in written]
        named = [replace(stored, name=item.name) for stored, item in zip(signature.parameters, written, strict=True)]
        text = signatures.signature_text(named, signature.returns, defaults)
        facts.signatures.append(SignatureFact(signature.id, node.lineno, _doc(node) or shared_doc, text))
        facts.arguments += [ArgumentFact(signature.id, n, item.name, defaults[n]) for n, item in enumerate(written)]


def _parameters(node: Def) -> list[_Written]:
    args = node.args
    positional = [*args.posonlyargs, *args.args]
    defaults = [None] * (len(positional) - len(args.defaults)) + args.defaults
    result = [
        _Written(item.arg, signatures.POSITIONAL_OR_KEYWORD, default)
        for item, default in zip(positional, defaults, strict=True)
    ]
    if args.vararg:
        result.append(_Written(args.vararg.arg, signatures.VAR_POSITIONAL, None))
    result += [
        _Written(item.arg, signatures.KEYWORD_ONLY, default)
        for item, default in zip(args.kwonlyargs, args.kw_defaults, strict=True)
    ]
    if args.kwarg:
        result.append(_Written(args.kwarg.arg, signatures.VAR_KEYWORD, None))
    return result


def _fits(node: Def, signature: StoredSignature) -> bool:
    """Whether a parameter is positional-only is not compared: mypy makes more of them so than the source does."""
    written = _parameters(node)
    return (
        isinstance(node, ast.AsyncFunctionDef) == signature.is_async
        and len(written) == len(signature.parameters)
        and all(
            stored.name in (None, item.name)
            and item.kind == (signatures.POSITIONAL_OR_KEYWORD if stored.kind in signatures.POSITIONAL else stored.kind)
            and stored.has_default == (item.default is not None)
            for stored, item in zip(signature.parameters, written, strict=True)
        )
    )


def _default(node: ast.expr | None, is_declaration: bool) -> str | None:
    """In a stub or an overload, `...` says only that there is a default."""
    if node is None or (is_declaration and isinstance(node, ast.Constant) and node.value is ...):
        return None
    try:
        return storable(ast.unparse(node))
    except (ValueError, RecursionError):  # an integer or a nesting too large to print
        return None


def _doc(node: ast.AST) -> str | None:
    text = ast.get_docstring(node, clean=False) if isinstance(node, Def | ast.ClassDef) else None
    lines = (text or "").strip().splitlines()
    return storable(lines[0].strip()) if lines else None
