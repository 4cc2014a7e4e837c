"""Hides the secrets in what a scan learned of the code, and finds those that definitions pass on to other places."""

import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import Final

from sqlalchemy import Connection, or_, select

from typeindex.cache import data
from typeindex.cache.faults import Fault
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.errors import InputError
from typeindex.ingest.draft import StoredModule
from typeindex.ingest.rows.secrets import hide_secrets
from typeindex.model.code import CallArgument, ModuleCode
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.outline import ModuleOutline, OutlinedDef, OutlinedParameter
from typeindex.model.paths import code_path
from typeindex.model.runtime import FALLBACK_DEF, VALUE, RuntimeFact
from typeindex.model.secrets import (
    DEFAULTS,
    HIDDEN,
    LOOKUPS,
    compared_secrets,
    hidden_literals,
    hidden_source,
    hidden_text,
    is_credential,
    names_credential,
)
from typeindex.source.facts import StoredSymbol
from typeindex.source.files import read_regular

_COMPARISONS: Final = ("__eq__", "__ne__")


class Secrets:
    """The plain strings that one snapshot hides for their names, so that they are hidden where they turn up again.

    mypy carries a constant's value to the calls that pass it, and into its messages. The strings are never stored.
    """

    def __init__(
        self, connection: Connection, modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode]
    ) -> None:
        self._by_definition = _of_definitions(connection, modules, codes)
        self._declared = set[str]().union(*self._by_definition.values())
        self._files = {it.name: Path(code_path(str(it.selected.file))) for it in modules if it.name in codes}
        self._by_line: dict[str, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))

    def _passed(self, module: str, first: int, last: int) -> set[str]:
        """What the calls on some lines pass as credentials. It is known once `hidden_code` has had the module."""
        by_line = self._by_line.get(module, {})
        return set[str]().union(*(strings for line, strings in by_line.items() if first <= line <= last))

    def in_types(self, module: str) -> set[str]:
        """What a `Literal` in the module's code or diagnostics may hold."""
        return self._declared.union(*self._by_line.get(module, {}).values())

    def hidden_code(self, module: str, code: ModuleCode) -> ModuleCode:
        """Its outline and run-time facts stay as they are: `read_sources` has those, for caches too."""
        arguments = list(self._arguments(module, code))
        known = self.in_types(module)
        decorations = [
            each._replace(text=hidden_source(each.text, known=self._passed(module, each.line, each.definition_line)))
            for each in code.decorations
        ]
        occurrences = [
            each._replace(receiver_type=hidden_literals(text, known=known))
            if (text := each.receiver_type) and "Literal[" in text
            else each
            for each in code.occurrences
        ]
        calls = [
            each._replace(result_type=hidden_literals(text, known=known))
            if (text := each.result_type) and "Literal[" in text
            else each
            for each in code.calls
        ]
        return replace(code, occurrences=occurrences, calls=calls, arguments=arguments, decorations=decorations)

    def hidden_outline(self, module: str, outline: ModuleOutline, stored: Sequence[StoredSymbol]) -> ModuleOutline:
        signatures = {symbol.path: symbol.signatures for symbol in stored}
        symbols = {}
        for path, symbol in outline.symbols.items():
            docstring = _text(symbol.docstring)
            types = [p.type.text for signature in signatures.get(path, ()) for p in signature.parameters if p.type]
            defs = tuple(
                each._replace(
                    # Most have their symbol's docstring, which need not be searched again.
                    docstring=docstring if each.docstring == symbol.docstring else _text(each.docstring),
                    parameters=tuple(self._parameters(module, each, types)),
                )
                for each in symbol.defs
            )
            symbols[path] = symbol._replace(docstring=docstring, defs=defs) if docstring or defs else symbol
        return replace(outline, symbols=symbols)

    def _parameters(self, module: str, written: OutlinedDef, types: Sequence[str]) -> Iterator[OutlinedParameter]:
        """A default stays if the stored `types` offer it as a choice."""
        for each in written.parameters:
            if each.default:
                known = self._passed(module, written.line, written.end_line) if "(" in each.default else ()
                default = hidden_source(each.default, each.name, known)
                if default != each.default and not any(f"Literal[{each.default}]" in text for text in types):
                    each = each._replace(default=default)
            yield each

    def _arguments(self, module: str, code: ModuleCode) -> Iterator[CallArgument]:
        read = self._by_definition.keys() & {each.target for each in code.occurrences} if self._declared else ()
        constants = set[str]().union(*(self._by_definition[name] for name in read if name))
        source = read_regular(self._files[module]) or b""
        # A string that the module does not spell can only come from a constant, whatever that is called.
        constants |= {secret for secret in self._declared if secret.encode(errors="replace") not in source}
        variables, lines = _credential_lines(code.source_outline or code.outline), source.splitlines()
        groups = itertools.groupby(code.arguments, attrgetter("occurrence"))
        calls = [(code.occurrences[number], list(group)) for number, group in groups]
        # A call has a row for each thing that its name may be, and one of them may know the parameters.
        by_place: dict[tuple[int, int], dict[int, str]] = defaultdict(dict)
        for callee, arguments in calls:
            by_place[callee.line, callee.col] |= _credentials(arguments, callee.name, variables.get(callee.line))
        for callee, arguments in calls:
            names = by_place[callee.line, callee.col]
            found: set[str] = set()
            known = constants
            if callee.name in _COMPARISONS and (arguments[0].value or "").endswith(("'", '"')):
                # The other side may be a local, which only the source names.
                line = b"".join(lines[callee.line - 1 : callee.line])
                known = constants | compared_secrets(line.decode(errors="replace"))
            for each in arguments:
                name = names.get(each.position)
                value = each.value and hidden_source(each.value, name, known, found)
                type_ = each.type and hidden_literals(each.type, name, self._declared)
                yield each if (value, type_) == (each.value, each.type) else each._replace(value=value, type=type_)
            if found:
                self._by_line[module][callee.line] |= found


def hidden_runtime(facts: Sequence[RuntimeFact]) -> list[RuntimeFact]:
    """Of these, only a fallback's signature and the value of a constant or a field have strings."""
    hidden = []
    for fact in facts:
        name = fact.name.rpartition(".")[2] if fact.kind == VALUE else None
        has_strings = fact.kind in (FALLBACK_DEF, VALUE)
        hidden.append(fact._replace(value=hidden_source(fact.value, name)) if has_strings else fact)
    return list(dict.fromkeys(hidden))


def _text(docstring: str | None) -> str | None:
    return docstring and hidden_text(docstring)


def _credentials(arguments: Sequence[CallArgument], callee: str, variable: str | None) -> dict[int, str]:
    """The credential that each of a call's arguments is bound to, if any, by the argument's position."""
    first = arguments[0].value
    subject = first if names_credential(first) else None
    names = {}
    for each in arguments:
        # `**{"user": "bob"}` only may fill a parameter, and its keys tell which.
        parameter = None if each.kind == "double_star" else each.parameter
        candidates = [each.keyword, parameter]
        if (each.keyword or parameter) in DEFAULTS or (each.position == 1 and callee in LOOKUPS):
            candidates += [subject if each.position else None, variable]
        if name := next(filter(is_credential, candidates), None):
            names[each.position] = name
    return names


def _credential_lines(outline: ModuleOutline | None) -> dict[int, str]:
    """The lines of the statements that assign to a credential, as `password: str = Field(default=...)` does."""
    symbols = outline.symbols if outline else {}
    classes = {path.rpartition(".")[0] for path in symbols}
    return {
        line: path
        for path, symbol in symbols.items()
        if not symbol.defs and path not in classes and is_credential(path.rpartition(".")[2])
        for line in range(symbol.line, symbol.end_line + 1)
    }


def _of_definitions(
    connection: Connection, modules: Sequence[StoredModule], codes: Mapping[str, ModuleCode]
) -> dict[str, set[str]]:
    """The stored rows tell which modules had secrets. Only those are decoded again."""
    targets = {each.target for code in codes.values() for each in code.occurrences if each.role == "read"}
    named = {target for target in targets if target and is_credential(target.rpartition(".")[2])}
    own = [stored.module_id for stored in modules if stored.selected.origin == FIRST_PARTY]
    holders = _holders(connection, own, named)
    found: dict[str, set[str]] = {}
    for stored in modules:
        if stored.module_id in holders:
            entry = stored.selected.entry
            assert entry.data
            try:
                found |= hide_secrets(data.decode(entry.data.read(), entry.meta.cache_version if entry.meta else None))
            except Fault as fault:
                raise InputError(f"{stored.name} could not be read a second time: {fault.reason}") from None
    return found


def _holders(connection: Connection, module_ids: Collection[int], fullnames: Collection[str]) -> set[int]:
    """Of these modules, and of those that define these names, the ones that have a hidden value or type."""
    c = t.symbol.c
    query = select(c.module_id).distinct().where(or_(c.value.contains(HIDDEN), c.type.contains(HIDDEN)))
    return {
        module_id
        for column, values in ((c.module_id, module_ids), (c.fullname, fullnames))
        if values
        for module_id in connection.scalars(query.where(among(column, values)))
    }
