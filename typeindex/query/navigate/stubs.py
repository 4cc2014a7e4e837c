"""Stored definitions as stub text."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sqlalchemy import Row, Select, Table, select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.nodes import FUNCTION_KINDS, SymbolKind
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.query.scope.selection import Selection

_symbol = t.symbol.c
_Row = Row[*tuple[Any, ...]]
_INDENT = "    "
_FACTORIES = {"type_var": "TypeVar", "param_spec": "ParamSpec", "type_var_tuple": "TypeVarTuple"}
_VARIANCES = {"covariant": "covariant=True", "contravariant": "contravariant=True", "inferred": "infer_variance=True"}


class Stubs:
    """The definitions of one stored module, as stub text."""

    def __init__(self, selection: Selection, module_id: int, source_set_id: int | None) -> None:
        def grouped(query: Select[*tuple[Any, ...]], key: str) -> dict[int | None, list[_Row]]:
            groups = defaultdict(list)
            for row in selection.rows(query):
                groups[getattr(row, key)].append(row)
            return groups

        def of_source(table: Table, key: str) -> dict[int | None, list[_Row]]:
            return grouped(select(table).where(table.c.set_id == source_set_id), key)

        self._selection = selection
        setter = t.type_.c.text.label("setter")
        symbols = select(t.symbol, setter).outerjoin(t.type_, t.type_.c.id == _symbol.setter_type_id)
        self.children = grouped(symbols.where(_symbol.module_id == module_id).order_by(_symbol.id), "class_id")
        self.symbols = {row.id: row for rows in self.children.values() for row in rows}
        defs = select(t.signature, t.type_.c.text.label("decorated")).where(t.signature.c.module_id == module_id)
        defs = defs.outerjoin(t.type_, t.type_.c.id == t.signature.c.decorated_type_id)
        self.defs = grouped(defs.order_by(t.signature.c.id), "symbol_id")
        self.classes = grouped(select(t.class_).where(t.class_.c.module_id == module_id), "id")
        bases = select(t.base.c.class_id, t.type_.c.text).join(t.type_, t.type_.c.id == t.base.c.type_id)
        self.bases = grouped(
            bases.where(among(t.base.c.class_id, self.classes)).order_by(t.base.c.position), "class_id"
        )
        variables = select(t.type_parameter).join(t.symbol, _symbol.id == t.type_parameter.c.symbol_id)
        variables = variables.where(_symbol.module_id == module_id, _symbol.kind == SymbolKind.TYPE_VARIABLE)
        self.type_variables = grouped(variables, "symbol_id")
        typed_dicts = [class_id for class_id, (found,) in self.classes.items() if found.is_typed_dict]
        optional = select(t.field).where(among(t.field.c.class_id, typed_dicts), ~t.field.c.is_required)
        self.optional_keys = {(row.class_id, row.name) for row in selection.rows(optional)}
        self.sources = of_source(t.source_symbol, "symbol_id")
        self.def_sources = of_source(t.source_signature, "signature_id")

    def line(self, symbol_id: int | None) -> int | None:
        return next((int(row.line) for row in self.sources[symbol_id]), None)

    def text(self, symbol_id: int | None) -> str:
        """Writes the stub of a symbol, or with None that of the whole module."""
        return "\n".join(self._body(None) if symbol_id is None else self._lines(self.symbols[symbol_id]))

    def _body(self, class_id: int | None) -> Iterator[str]:
        # In the order of the source where that is known; else variables first.
        def order(row: _Row) -> tuple[int, bool]:
            return self.line(row.id) or 0, row.kind == SymbolKind.CLASS or row.kind in FUNCTION_KINDS

        for row in sorted(self.children[class_id], key=order):
            if not row.is_generated or row.name in CONSTRUCTORS:
                yield from self._lines(row)

    def _lines(self, row: _Row) -> Iterator[str]:
        if row.kind in FUNCTION_KINDS:
            yield from self._function(row)
        elif row.kind == SymbolKind.CLASS:
            yield from self._class(row)
        elif row.kind == SymbolKind.ALIAS:
            yield f"{row.name}: TypeAlias = {row.type}"
        elif row.kind == SymbolKind.TYPE_VARIABLE:
            yield f"{row.name} = {_declaration(self.type_variables[row.id][0])}"
        elif row.kind == SymbolKind.ENUM_MEMBER:
            yield f"{row.name} = {row.value or '...'}"
        elif row.class_id is not None and self.classes[row.class_id][0].is_typed_dict:
            annotation = f"NotRequired[{row.type}]" if (row.class_id, row.name) in self.optional_keys else row.type
            yield f"{row.name}: ReadOnly[{annotation}]" if row.is_read_only else f"{row.name}: {annotation}"
        else:
            wrapper = "Final" if row.is_final else "ClassVar" if row.is_classvar else None
            annotation = f"{wrapper}[{row.type}]" if wrapper and row.type else row.type or wrapper
            value = f" = {row.value or '...'}" if row.value or not annotation else ""
            yield f"{row.name}: {annotation}{value}" if annotation else f"{row.name}{value}"

    def _function(self, row: _Row) -> Iterator[str]:
        for found in self.defs[row.id]:
            source = next(iter(self.def_sources[found.id]), None)
            if found.decorated:
                yield f"# After its decorators: {found.decorated}"
            marks = {
                "overload": found.overload_index is not None,
                f"deprecated({found.deprecation_message!r})": found.deprecation_message is not None,
                "final": row.is_final,
                row.kind: row.kind not in (SymbolKind.FUNCTION, SymbolKind.METHOD) and row.name != "__new__",
                "abstractmethod": found.is_abstract,
            }
            yield from (f"@{mark}" for mark, applies in marks.items() if applies)
            parameters = f"[{found.type_params}]" if found.type_params else ""
            head = f"{'async ' * found.is_async}def {row.name}{parameters}{(source or found).signature}:"
            yield from (head, f'{_INDENT}"""{source.doc}"""') if source and source.doc else (f"{head} ...",)
        if row.kind == SymbolKind.PROPERTY and not row.is_read_only:
            yield from (
                f"@{row.name}.setter",
                f"def {row.name}(self, value{f': {row.setter}' if row.setter else ''}) -> None: ...",
            )

    def _is_transformed(self, class_: _Row) -> bool:
        """Whether a base or a metaclass makes it work like a dataclass, as with a pydantic model."""
        c, step = t.class_.c, t.mro.c
        ancestors = select(step.ancestor).where(step.class_id == class_.id, step.position > 0)
        meta = t.class_.alias().c
        metaclasses = select(step.ancestor).where(step.class_id == meta.id, meta.fullname == class_.metaclass)
        is_above = c.fullname.in_(ancestors.union(metaclasses))
        query = select(c.id).where(is_above, c.transforms_heirs, self._selection.holds(c.module_id))
        return bool(class_.transforms_heirs or self._selection.rows(query.limit(1)))

    def _class(self, row: _Row) -> Iterator[str]:
        (found,) = self.classes[row.id]
        marks = {
            f"deprecated({row.deprecation_message!r})": row.deprecation_message is not None,
            "final": row.is_final,
            "dataclass": found.is_dataclass and not self._is_transformed(found),
        }
        yield from (f"@{mark}" for mark, applies in marks.items() if applies)
        bases = [base.text for base in self.bases[row.id] if base.text != "builtins.object"]
        if found.is_typed_dict or found.is_named_tuple:
            bases = ["TypedDict" if found.is_typed_dict else "NamedTuple"]
        bases += [
            name for name, applies in (("Protocol", found.is_protocol), ("Any", found.has_unknown_base)) if applies
        ]
        if found.is_closed:
            bases.append("closed=True")
        parameters = f"[{found.type_params}]" if found.type_params else ""
        head = f"class {row.name}{parameters}{'({})'.format(', '.join(bases)) if bases else ''}:"
        body = [*(f'"""{source.doc}"""' for source in self.sources[row.id] if source.doc), *self._body(row.id)]
        yield from (head, *(_INDENT + line for line in body)) if body else (f"{head} ...",)


def _declaration(variable: _Row) -> str:
    """The call that declares a type variable."""
    arguments = [
        repr(variable.name),
        variable.constraints,
        variable.bound and f"bound={variable.bound}",
        _VARIANCES.get(variable.variance),
        variable.default_type and f"default={variable.default_type}",
    ]
    return f"{_FACTORIES[variable.kind]}({', '.join(filter(None, arguments))})"
