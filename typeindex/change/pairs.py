"""An old definition beside its new form: what the rules look at."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from typeindex.analysis.assignability import Judge, rigid
from typeindex.analysis.environment import call_signatures
from typeindex.analysis.visibility import is_dunder
from typeindex.change.defaults import Default, default_of
from typeindex.change.exports import Export
from typeindex.change.surface import ComparedSnapshot
from typeindex.change.translation import TypeTranslator, class_variables
from typeindex.change.values import Value, value_of
from typeindex.definitions.symbols import StoredSignature, StoredSymbol
from typeindex.model import signatures, types
from typeindex.model.nodes import VARIABLE_KINDS, SymbolKind
from typeindex.model.signatures import CONSTRUCTORS, POSITIONAL, VARIADIC, Parameter
from typeindex.model.types import Type


class ComparedParameter(NamedTuple):
    """A parameter, with its type ready for comparing."""

    declared: Parameter
    type: Type | None
    place: int | None
    """Among the positional ones."""
    default: Default | None

    @property
    def written_default(self) -> str | None:
        return self.default.written if self.default else None

    @property
    def text(self) -> str:
        label = self.declared.name or (None if self.place is None else f"#{self.place + 1}")
        shown = replace(self.declared, name=label, kind=self.declared.kind if self.declared.kind in VARIADIC else "")
        return signatures.signature_text([shown], None, [self.written_default])[1:-1]


class CallForm(NamedTuple):
    """One way to call something, without `self`."""

    slots: list[ComparedParameter]
    declared_result: Type | None
    result: Type | None
    is_async: bool

    @property
    def text(self) -> str:
        parameters, defaults = [slot.declared for slot in self.slots], [slot.written_default for slot in self.slots]
        return signatures.signature_text(parameters, self.declared_result, defaults)

    def of_kind(self, kind: str) -> ComparedParameter | None:
        return next((slot for slot in self.slots if slot.declared.kind == kind), None)


class SymbolVersion:
    """A definition in one snapshot, seen from the public class that has it, if any."""

    def __init__(
        self,
        translator: TypeTranslator,
        side: ComparedSnapshot,
        symbol: StoredSymbol,
        class_: StoredSymbol | None,
        shared: int = 0,
    ) -> None:
        self.translator = translator
        self.side = side
        self.symbol = symbol
        self.class_ = class_
        self.shared = shared
        """How many type parameters the class has in both snapshots."""

    @cached_property
    def _variables(self) -> dict[str, Type]:
        return class_variables(self.side, self.class_, self.symbol, self.shared)

    def comparable(self, type_: Type | None, self_variable: str | None = None) -> Type | None:
        """The type as it is compared: in the new snapshot's names, and with its class's variables filled in.

        An old function's variables stand for whatever its callers chose; a new one's may be solved to suit.
        """
        if type_ is None:
            return None
        values = self._variables
        type_ = types.substitute(
            type_, {**values, self_variable: values["Self"]} if self_variable and values else values
        )
        return rigid(self.translator.carried(type_)) if self.side is self.translator.old else type_

    @property
    def is_function(self) -> bool:
        return self.symbol.is_function

    @property
    def is_value(self) -> bool:
        return self.symbol.kind in VARIABLE_KINDS or self.symbol.kind == SymbolKind.PROPERTY

    @property
    def value_type(self) -> Type | None:
        symbol = self.symbol
        return self.side.type(symbol.signatures[0].return_type_id if symbol.signatures else symbol.type_id)

    @cached_property
    def value(self) -> Value | None:
        """What reading it gives, seen through a descriptor. None if it is not read as a value."""
        return value_of(self.side, self.symbol)

    @property
    def text(self) -> str:
        symbol = self.symbol
        if self.is_function and symbol.signatures:
            return f"{symbol.kind} {self.side.written(symbol.signatures[0])}"
        return f"{symbol.kind}: {symbol.type_text}" if symbol.type_text else symbol.kind

    @cached_property
    def forms(self) -> list[CallForm]:
        if self.is_function:
            return [self._form_of(signature) for signature in self.symbol.signatures]
        type_ = self.value_type if self.symbol.kind in VARIABLE_KINDS else None
        found = call_signatures(self.side.definitions, type_) if type_ else []
        return [
            self._form(s.parameters, [], s.returns, bool(s.returns and signatures.awaited(s.returns) is not s.returns))
            for s in found
        ]

    def _form_of(self, signature: StoredSignature) -> CallForm:
        arguments = self.side.arguments(self.symbol, signature)
        has_self = bool(arguments and arguments[0].is_self)
        parameters = [argument.parameter for argument in arguments]
        result = self.side.type(signature.return_type_id)
        defaults = [default_of(self.side, self.symbol, argument) for argument in arguments]
        # Callers get what the decorators make of it.
        decorated = self.side.type(signature.decorated_type_id)
        if decorated and decorated.kind == types.CALLABLE and decorated.args[0].kind == types.PARAMETERS:
            seen = signatures.signature_of(decorated)
            known = {p.name: default for p, default in zip(parameters, defaults, strict=True)}
            parameters, result, defaults = seen.parameters, seen.returns, [known.get(p.name) for p in seen.parameters]
        own = parameters[0].type if has_self and parameters else None
        own = own.args[0] if own and own.is_wrapped_in("type") else own
        self_variable = own.name if own and own.kind == types.VARIABLE else None
        result = None if self.symbol.name in CONSTRUCTORS else result
        return self._form(parameters[has_self:], defaults[has_self:], result, signature.is_async, self_variable)

    def _form(
        self,
        parameters: Sequence[Parameter],
        defaults: Sequence[Default | None],
        result: Type | None,
        is_async: bool,
        self_variable: str | None = None,
    ) -> CallForm:
        name = self.symbol.name
        # Python passes an operator's arguments by position, and mypy versions differ in which names they keep.
        is_operator = is_dunder(name) and name not in (*CONSTRUCTORS, "__call__", "__init_subclass__")
        slots = []
        for n, declared in enumerate(parameters):
            if is_operator and declared.kind in POSITIONAL:
                declared = replace(declared, name=None, kind=signatures.POSITIONAL_ONLY)
            place = n if declared.kind in POSITIONAL else None
            slots.append(
                ComparedParameter(
                    declared, self.comparable(declared.type, self_variable), place, defaults[n] if defaults else None
                )
            )
        result = signatures.awaited(result) if result and is_async else result
        return CallForm(slots, result, self.comparable(result, self_variable), is_async)


class SymbolPair(NamedTuple):
    """The old and the new version of one definition."""

    translator: TypeTranslator
    old: SymbolVersion
    new: SymbolVersion

    @property
    def may_be_mypys_doing(self) -> bool:
        """Whether a difference may come from mypy, whose releases infer the types of variables differently."""
        return self.is_checked_differently and all(v.symbol.kind in VARIABLE_KINDS for v in (self.old, self.new))

    @property
    def is_checked_differently(self) -> bool:
        """Whether the two versions were checked by different releases of mypy."""
        return len({v.side.by_id[v.symbol.module_id].mypy_version for v in (self.old, self.new)}) > 1


class ExportPair(NamedTuple):
    """A name whose definition the old snapshot lacks, and what the new one has at its path."""

    old: Export
    new: Export | None
    doubt: str | None
    """Why it may still be there, or may never have been public."""


class Absence(NamedTuple):
    """A name that only one side has. `class_` is the pair of classes that it would be a member of."""

    version: SymbolVersion
    class_: SymbolPair | None
    is_promised: bool = True
    """False for what an `__all__` leaves out."""
    doubt: str | None = None
    """Why it may still be there."""


@dataclass
class CallPair:
    """An old way to call a function, beside one that should take its place."""

    translator: TypeTranslator
    old: CallForm
    new: CallForm
    judge: Judge = field(init=False)
    partners: list[tuple[ComparedParameter, ComparedParameter | None]] = field(init=False)
    added: list[ComparedParameter] = field(init=False)

    def __post_init__(self) -> None:
        self.judge = Judge(self.translator)
        self.partners = [(slot, self._partner(slot)) for slot in self.old.slots]
        taken = [partner for _, partner in self.partners]
        self.added = [slot for slot in self.new.slots if not any(slot is partner for partner in taken)]

    @property
    def kept(self) -> list[tuple[ComparedParameter, ComparedParameter]]:
        return [(old, new) for old, new in self.partners if new]

    def _partner(self, slot: ComparedParameter) -> ComparedParameter | None:
        kind, name = slot.declared.kind, slot.declared.name
        if kind in VARIADIC:
            return self.new.of_kind(kind)
        named = {s.declared.name: s for s in self.new.slots if s.declared.kind not in VARIADIC}
        if kind != signatures.POSITIONAL_ONLY and name in named:
            return named[name]
        old_names = {
            s.declared.name for s in self.old.slots if s.declared.kind not in (signatures.POSITIONAL_ONLY, *VARIADIC)
        }
        at_place = (s for s in self.new.slots if s.place is not None and s.place == slot.place)
        return next((s for s in at_place if s.declared.name not in old_names), None)
