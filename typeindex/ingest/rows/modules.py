"""Turns a module into rows. Each tuple here is in the column order of its table in `db.tables`."""

from collections import defaultdict
from collections.abc import Sequence
from operator import itemgetter
from typing import Final

from sqlalchemy import Table

from typeindex.analysis import slots, visibility
from typeindex.cache.faults import over_limit
from typeindex.db import tables as t
from typeindex.db.backend import Row
from typeindex.ingest.rows.types import MAX_TYPE_ROWS, TypeRows
from typeindex.model import nodes, signatures, types
from typeindex.model.nodes import Binding, Module
from typeindex.model.paths import top_package
from typeindex.model.signatures import TypeParameter
from typeindex.model.types import Type

_MAX_NUMBER: Final = (1 << t.MODULE_ID_SHIFT) - 1

_SLOT_PLACES = [t.symbol.c.keys().index(name) for name in t.SLOT_COUNTS]


def module_rows(
    module: Module, module_id: int, digest: str, is_package: bool, type_rows: TypeRows
) -> dict[str, list[Row]]:
    """Gives a module's rows by table name, and adds its types to `type_rows`."""
    type_rows.rows_left = MAX_TYPE_ROWS
    builder = _Builder(module, module_id, is_package, type_rows)
    builder.namespace(module.names, module.name, None, is_local=False)
    name, rows = module.name, builder.rows
    top, is_public = top_package(name), visibility.is_public_module(name)
    has_all = "__all__" in module.names
    counts = [len(builder.symbols), len(builder.signatures), len(builder.references)]
    totals = [sum(map(itemgetter(place), builder.symbols)) for place in _SLOT_PLACES]
    rows[t.module] = [(module_id, digest, name, top, module.is_stub, is_public, has_all, *counts, *totals)]
    # A table's name is of a class of SQLAlchemy's, which is slow to send to another process.
    return {str(table.name): found for table, found in rows.items()}


class _Builder:
    """Collects the rows of one module, and numbers its symbols and signatures."""

    def __init__(self, module: Module, module_id: int, is_package: bool, type_rows: TypeRows) -> None:
        self.module = module
        self.module_id = module_id
        self.offers_own = visibility.offers_own_imports(module, is_package)
        self.type_id = type_rows.id
        self.first_id = module_id << t.MODULE_ID_SHIFT
        self.rows: dict[Table, list[Row]] = defaultdict(list)
        self.symbols, self.signatures = self.rows[t.symbol], self.rows[t.signature]
        self.references, self.parameters = self.rows[t.cross_ref], self.rows[t.argument]

    def namespace(self, names: dict[str, Binding], prefix: str, class_id: int | None, is_local: bool) -> None:
        is_member = class_id is not None
        module_id, symbols = self.module_id, self.symbols
        for name, binding in names.items():
            node, fullname = binding.node, f"{prefix}.{name}"
            is_listed = not is_member and visibility.is_listed(self.module, binding)
            if type(node) is nodes.CrossRef:
                self.reference(name, fullname, class_id, binding, node, is_listed)
                continue
            symbol_id = self.first_id + len(symbols)
            is_within_local = is_local
            is_counted = not (is_local or binding.is_generated)
            typed = any_ = unannotated = 0
            if type(node) is nodes.Function:
                has_self = is_member and (node.binding != "staticmethod" or name == "__new__")
                if is_counted:
                    found = slots.of_function(node.declarations, has_self)
                    typed, any_, unannotated = self.count_slots(symbol_id, node, found)
                details = self.function(symbol_id, fullname, is_member, has_self, node)
            elif type(node) is nodes.Variable:
                if is_counted:
                    typed, any_, unannotated = self.count_slots(symbol_id, node, slots.of_variable(name, node))
                details = self.variable(is_member, node)
            elif type(node) is nodes.Class:
                is_within_local = is_local or nodes.is_invented(name)
                details = self.class_(symbol_id, fullname, node)
            elif type(node) is nodes.Alias:
                self.type_parameters(symbol_id, None, node.type_parameters)
                details = _details("alias", self.type_id(node.target), node.target.text, None, node.target.any_cause)
            else:
                assert isinstance(node, TypeParameter)
                self.type_parameters(symbol_id, None, [node])
                details = _details("type_variable")
            is_inferred = type(node) is nodes.Variable and node.is_inferred
            flags = (binding.is_set_on_self, binding.is_generated, is_within_local, is_listed)
            last = (*flags, typed, any_, unannotated, is_inferred)
            symbols.append((symbol_id, module_id, class_id, name, fullname) + details + last)  # noqa: RUF005 (quicker)
            if type(node) is nodes.Class:
                self.namespace(node.names, fullname, symbol_id, is_within_local)

    def count_slots(
        self, symbol_id: int, node: nodes.Function | nodes.Variable, found: Sequence[slots.Slot]
    ) -> tuple[int, int, int]:
        """Counts a symbol's typed, Any and unannotated slots, and adds a row for each with an Any.

        Call it before the rows of the symbol's signatures are added, since it works out their ids.
        """
        typed = any_ = unannotated = 0
        for state, overload, position in found:
            if state == slots.TYPED:
                typed += 1
            elif state == slots.UNANNOTATED:
                unannotated += 1
            else:
                signature_id = None if overload is None else self.first_id + len(self.signatures) + overload
                missing_name = _missing_name(node, overload, position) if state == slots.MISSING_IMPORT else None
                self.rows[t.any_slot].append((symbol_id, any_, state, signature_id, position, missing_name))
                any_ += 1
        return typed, any_, unannotated

    def reference(
        self, name: str, fullname: str, class_id: int | None, binding: Binding, node: nodes.CrossRef, is_listed: bool
    ) -> None:
        target, rows = node.target, self.references
        is_exported = class_id is None and visibility.is_exported(self.module, self.offers_own, name, binding, node)
        is_foreign = is_exported and target is not None and visibility.family(target) != visibility.family(fullname)
        rows.append((self.module_id, len(rows), class_id, name, fullname, target, is_exported, is_listed, is_foreign))

    def variable(self, is_member: bool, node: nodes.Variable) -> Row:
        kind = "enum_member" if node.is_enum_member else "attribute" if is_member else "variable"
        type_ = node.type
        return _details(
            kind,
            self.type_id(type_),
            type_.text if type_ else None,
            _call_result(type_) if type_ else None,
            type_.any_cause if type_ else None,
            value=node.value,
            is_final=node.is_final,
            is_classvar=node.is_classvar,
            is_abstract=node.is_abstract,
            is_read_only=node.is_read_only,
        )

    def function(self, symbol_id: int, fullname: str, is_member: bool, has_self: bool, node: nodes.Function) -> Row:
        kind = (node.binding or "method") if is_member else "function"
        return_type = any_cause = None
        declared = 0
        is_abstract = is_annotated = False
        for index, declaration in enumerate(node.declarations):
            signature, returns = declaration.signature, declaration.written_return
            signature_id = self.signature(symbol_id, index, fullname, node, returns)
            is_annotated |= self.arguments(signature_id, signature.parameters, has_self) or bool(signature.returns)
            if signature.type_parameters:
                self.type_parameters(symbol_id, signature_id, signature.type_parameters, declared)
                declared += len(signature.type_parameters)
            # Overloads have a return type only if they agree on it.
            return_type = returns.text if returns and (index == 0 or returns.text == return_type) else None
            any_cause = any_cause or (returns.any_cause if returns else None)
            is_abstract |= declaration.is_abstract
        return _details(
            kind,
            None,
            return_type if kind == "property" else _callable_text(node) if is_annotated else None,
            return_type,
            any_cause,
            setter_type_id=self.type_id(node.setter_type) if node.setter_type else None,
            deprecation=node.deprecation,
            is_final=node.is_final,
            is_abstract=is_abstract,
            is_read_only=kind == "property" and not node.is_settable,
        )

    def signature(self, symbol_id: int, index: int, fullname: str, node: nodes.Function, returns: Type | None) -> int:
        if len(self.signatures) > _MAX_NUMBER:
            raise over_limit(f"{_MAX_NUMBER:,} signatures in one module")
        signature_id = self.first_id + len(self.signatures)
        declaration = node.declarations[index]
        signature = declaration.signature
        self.signatures.append(
            (
                signature_id,
                self.module_id,
                symbol_id,
                index if node.is_overloaded else None,
                fullname,
                signatures.signature_text(signature.parameters, returns),
                self.type_id(returns),
                returns and returns.text,
                returns and returns.any_cause,
                self.type_id(declaration.decorated_type) if declaration.decorated_type else None,
                signatures.type_parameters_text(signature.type_parameters),
                node.deprecation if declaration.deprecation is None else declaration.deprecation,
                declaration.is_async,
                declaration.is_abstract,
                len(signature.parameters),
            )
        )
        return signature_id

    def arguments(self, signature_id: int, parameters: Sequence[signatures.Parameter], has_self: bool) -> bool:
        """Adds the rows of a signature's parameters, and tells whether any is annotated."""
        rows, type_id = self.parameters, self.type_id
        is_annotated = False
        for position, p in enumerate(parameters):
            is_self = has_self and position == 0 and p.kind in signatures.POSITIONAL
            if p.type is None:
                rows.append((signature_id, position, p.name, p.kind, p.has_default, is_self, None))
            else:
                rows.append((signature_id, position, p.name, p.kind, p.has_default, is_self, type_id(p.type)))
                is_annotated = True
        return is_annotated

    def type_parameters(
        self, symbol_id: int, signature_id: int | None, parameters: Sequence[TypeParameter], first_number: int = 0
    ) -> None:
        for position, p in enumerate(parameters):
            constraints = ", ".join(constraint.text for constraint in p.constraints) or None
            self.rows[t.type_parameter].append(
                (
                    symbol_id,
                    first_number + position,
                    signature_id,
                    position,
                    p.name,
                    p.kind,
                    p.bound and p.bound.text,
                    constraints,
                    p.default and p.default.text,
                    p.variance,
                )
            )

    def class_(self, class_id: int, fullname: str, node: nodes.Class) -> Row:
        self.rows[t.class_].append(
            (
                class_id,
                self.module_id,
                fullname,
                node.metaclass,
                signatures.type_parameters_text(node.type_parameters),
                node.is_protocol,
                node.is_enum,
                node.is_dataclass,
                node.is_named_tuple,
                node.is_tuple,
                node.is_typed_dict,
                node.is_new_type,
                node.has_unknown_base,
                node.is_closed,
                node.transforms_subclasses,
            )
        )
        self.rows[t.base] += [(class_id, n, base.name, self.type_id(base)) for n, base in enumerate(node.bases)]
        self.rows[t.mro] += [(class_id, n, name) for n, name in enumerate(node.ancestors)]
        self.rows[t.field] += [
            (
                class_id,
                f.name,
                f.position,
                self.type_id(f.type),
                f.is_required,
                f.is_keyword_only,
                f.is_in_init,
                f.alias,
            )
            for f in {f.name: f for f in node.fields}.values()
        ]
        self.type_parameters(class_id, None, node.type_parameters)
        return _details("class", deprecation=node.deprecation, is_final=node.is_final, is_abstract=node.is_abstract)


def _details(
    kind: str,
    type_id: int | None = None,
    type_text: str | None = None,
    return_type: str | None = None,
    any_cause: str | None = None,
    *,
    value: str | None = None,
    setter_type_id: int | None = None,
    deprecation: str | None = None,
    is_final: bool = False,
    is_classvar: bool = False,
    is_abstract: bool = False,
    is_read_only: bool = False,
) -> Row:
    """The middle of a symbol's row, which depends on its kind."""
    return (
        kind,
        type_id,
        type_text,
        return_type,
        any_cause,
        value,
        setter_type_id,
        deprecation,
        is_final,
        is_classvar,
        is_abstract,
        is_read_only,
    )


def _missing_name(node: nodes.Function | nodes.Variable, overload: int | None, position: int | None) -> str | None:
    """The name that the failed import behind a slot's first Any bound, if mypy kept it."""
    if isinstance(node, nodes.Variable):
        type_ = node.type
    else:
        declaration = node.declarations[overload or 0]
        type_ = declaration.written_return if position is None else declaration.signature.parameters[position].type
    return types.first_any(type_).missing_name if type_ else None


def _call_result(type_: Type) -> str | None:
    if type_.kind == types.CALLABLE:
        return type_.args[1].text
    if not type_.is_wrapped_in("Overload"):
        return None
    texts = {item.args[1].text if item.kind == types.CALLABLE else None for item in type_.args}
    return texts.pop() if len(texts) == 1 else None


def _callable_text(node: nodes.Function) -> str:
    if not node.is_overloaded:
        return node.declarations[0].signature.type_text()
    return f"Overload[{', '.join(declaration.signature.type_text() for declaration in node.declarations)}]"
