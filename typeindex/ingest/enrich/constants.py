"""Chooses the values of constants and fields that are stored. One with a string is kept only if a default needs it."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Final

from sqlalchemy import Connection, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.ingest.draft import StoredModule
from typeindex.model import runtime
from typeindex.model.outline import ModuleOutline
from typeindex.model.runtime import RuntimeFact
from typeindex.model.secrets import has_quote, hidden_source, is_credential
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.source.names import definitions_of

_NAME_OR_STRING: Final = re.compile(r"""'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?|([^\W\d][\w.]*+)""")
_KEYWORDS: Final = ("", "None", "True", "False")


def stored_runtime(
    connection: Connection,
    modules: Sequence[StoredModule],
    outlines: Mapping[str, ModuleOutline],
    facts: Mapping[str, Sequence[RuntimeFact]],
    is_secret: Callable[[str], bool],
) -> dict[str, list[RuntimeFact]]:
    """Gives each module's run-time facts, without secrets and needless strings.

    `is_secret` takes a variable's full name.
    """
    needed = _values_behind_defaults(outlines, facts, _generated_defaults(connection, modules, outlines))
    result = {}
    for module, own in facts.items():
        kept = []
        for fact in own:
            if fact.kind == runtime.VALUE:
                is_for_credential = needed.get((module, fact.name))
                is_hidden = is_for_credential or is_secret(f"{module}.{fact.name}")
                if is_for_credential is None and (is_hidden or has_quote(fact.value)):
                    continue
                fact = fact._replace(value=hidden_source(fact.value, "secret" if is_hidden else None))
            elif fact.kind == runtime.FALLBACK_DEF:
                fact = fact._replace(value=hidden_source(fact.value))
            elif fact.kind == runtime.DEPRECATED:
                fact = fact._replace(value=runtime.stored_note(fact.value))
            kept.append(fact)
        result[module] = list(dict.fromkeys(kept))
    return result


def _values_behind_defaults(
    outlines: Mapping[str, ModuleOutline],
    facts: Mapping[str, Sequence[RuntimeFact]],
    fields: Iterator[tuple[str, str]],
) -> dict[tuple[str, str], bool]:
    """Finds the values that defaults refer to, by module and path, each with whether the default is a credential's."""
    values: dict[tuple[str, str], str] = {}
    stars = {}
    for module, own in facts.items():
        values |= {(module, fact.name): fact.value for fact in own if fact.kind == runtime.VALUE}
        stars[module] = [fact.name for fact in own if fact.kind == runtime.STAR_IMPORT]

    def named_by(module: str, path: str, source: str) -> Iterator[tuple[str, str]]:
        """The values that an expression in the definition at `path` may name."""
        owner = path.rpartition(".")[0]
        for name in _NAME_OR_STRING.findall(source):
            if (module, f"{owner}.{name}") in values:
                yield module, f"{owner}.{name}"
            elif name not in _KEYWORDS:
                yield from definitions_of(f"{module}.{name}", outlines, lambda it: (outlines[it].imports, stars[it]))

    pending = [(field, is_credential(field[1].rpartition(".")[2])) for field in fields]
    pending += [
        (constant, is_credential(parameter.name))
        for module, outline in outlines.items()
        for path, symbol in outline.symbols.items()
        for def_ in symbol.defs
        for parameter in def_.parameters
        if parameter.default and parameter.default not in _KEYWORDS
        for constant in named_by(module, path, parameter.default)
    ]
    needed: dict[tuple[str, str], bool] = {}
    while pending:
        constant, is_secret = pending.pop()
        if constant in values and (constant not in needed or is_secret > needed[constant]):
            needed[constant] = is_secret
            pending += [(further, is_secret) for further in named_by(*constant, values[constant])]
    return needed


def _generated_defaults(
    connection: Connection, modules: Sequence[StoredModule], outlines: Mapping[str, ModuleOutline]
) -> Iterator[tuple[str, str]]:
    """The module and the path of each field that is a parameter of a constructor without a `def`."""
    s, d, a = t.symbol.c, t.signature.c, t.argument.c
    names = {stored.module_id: stored.name for stored in modules if stored.name in outlines}
    query = select(s.module_id, s.fullname, a.name).where(
        among(s.module_id, names), among(s.name, CONSTRUCTORS), d.symbol_id == s.id, a.signature_id == d.id
    )
    for module_id, fullname, parameter in connection.execute(query.where(a.has_default)):
        module = names[module_id]
        path = fullname.removeprefix(f"{module}.")
        if not ((written := outlines[module].symbols.get(path)) and written.defs):
            owner = path.rpartition(".")[0]
            # attrs takes the underscore off a field's name.
            yield from ((module, f"{owner}.{parameter}"), (module, f"{owner}._{parameter}"))
