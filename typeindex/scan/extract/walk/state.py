"""What all parts of a walk share: the module, the place that the walk has reached, and the findings."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from mypy.nodes import Node, SymbolNode, TypeInfo
from mypy.types import Type

from typeindex.scan.extract.walk.calls import Binder
from typeindex.scan.extract.walk.findings import FoundOccurrence, FoundOccurrences
from typeindex.scan.extract.walk.inference import Inference
from typeindex.scan.extract.walk.referents import Referent
from typeindex.scan.extract.walk.scopes import LexicalScope, NameLookup
from typeindex.scan.extract.walk.source import SourceText, Span
from typeindex.scan.extract.walk.texts import TypeTexts


class Place(NamedTuple):
    """What surrounds the code that is being walked."""

    scope: LexicalScope
    user: str
    source: SourceText
    in_function: bool = False
    is_guarded: bool = False
    guards_imports: bool = False
    is_unreachable: bool = False
    """Whether mypy passed over it, as it is for another platform or version."""


class Walk:
    """The state of the walk of one module."""

    def __init__(self, names: NameLookup, source: SourceText, inference: Inference) -> None:
        self.names = names
        self.inference = inference
        self.texts = TypeTexts()
        self.binder = Binder(inference, self.texts)
        self.findings = FoundOccurrences(names.tree.fullname)
        self.function_aliases: dict[SymbolNode, Referent] = {}
        """The function in each variable that this module assigns just once. mypy's cache keeps no such fact."""
        self.place = Place(names.top, names.tree.fullname, source)

    @contextmanager
    def at(self, place: Place) -> Iterator[None]:
        before, self.place = self.place, place
        try:
            yield
        finally:
            self.place = before

    def guarded(self, is_guarded: bool) -> Place:
        return self.place._replace(is_guarded=True) if is_guarded else self.place

    def in_local_scope(self) -> Place:
        """For a comprehension, a lambda or type parameters."""
        scope = self.place.scope
        inner = LexicalScope(scope.prefix, scope, is_local=True, sees_class=True)
        return self.place._replace(scope=inner)

    def record(
        self,
        span: Span,
        role: str,
        name: str,
        referent: Referent,
        receiver: Type | None = None,
        is_implicit: bool = False,
    ) -> FoundOccurrence | None:
        if referent.is_local:
            return None
        place = self.place
        is_guarded = place.is_guarded or (place.guards_imports and role == "import")
        receiver_type = None if receiver is None else self.texts.of(receiver)
        finding = FoundOccurrence(span, role, name, referent, place.user, receiver_type, is_implicit, is_guarded)
        self.findings.found.append(finding)
        if type(referent.node) is TypeInfo and referent.path and not (is_implicit or referent.receiver_class):
            self.findings.class_paths.setdefault(referent.node.fullname, referent.path)
        return finding

    def report_unknown(self, node: Node | Type) -> None:
        self.findings.unknown_nodes.append(type(node).__name__)
