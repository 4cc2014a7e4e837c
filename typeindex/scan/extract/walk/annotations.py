"""Walks annotations, which mypy's parser has turned into types whose names are not bound."""

from mypy import types
from mypy.nodes import Context, MypyFile
from mypy.types import Type, UnboundType

from typeindex.scan.extract.walk.expressions import ANNOTATED, LITERAL, Expressions
from typeindex.scan.extract.walk.references import resolve_member
from typeindex.scan.extract.walk.referents import Referent, class_of
from typeindex.scan.extract.walk.source import Span

_Part = tuple[Span, str, Referent, Type | None]
"""A name in an annotation, with its meaning and the type of what stands before its dot."""


class Annotations:
    """Finds the occurrences in the annotations of one module."""

    def __init__(self, expressions: Expressions) -> None:
        self._expressions = expressions
        self._walk = expressions.walk

    def visit(self, type_: Type | None, comment_lines: range | None = None) -> None:
        """Records the names in an annotation.

        `comment_lines` are where to look for its names, if it is a `# type:` comment.
        """
        pending = [type_] if type_ else []
        while pending:
            part = pending.pop()
            quoted = getattr(part, "original_str_expr", None)
            # Inside quotes, every part has the place of the whole string. That is enough for a single name.
            has_parts = quoted and not (type(part) is UnboundType and quoted == part.name)
            if (
                quoted
                and has_parts
                and comment_lines is None
                and (start := self._walk.place.source.find_text(quoted, part))
            ):
                self._expressions.fragment(quoted, start)
            elif type(part) is UnboundType:
                pending += reversed(self._named(part, comment_lines))
            elif type(part) is types.RawExpressionType and part.literal_value is None and comment_lines is None:
                # It is no type to mypy, as pydantic's `conint(gt=0)` is not, and the parser has kept only its place.
                source = self._walk.place.source
                self._expressions.fragment(source.between(source.start(part), part), source.start(part))
            else:
                pending += reversed(_parts(part))

    def instance_of(self, annotation: Type | None) -> Type | None:
        """The type that an annotation gives in code that mypy passed over, if it simply names a class."""
        if type(annotation) is not UnboundType:
            return None
        first, *rest = annotation.name.split(".")
        referent = self._walk.lookup(first)
        for name in rest:
            referent = resolve_member(self._walk, referent, None, name)[0]
        info = class_of(referent.node)
        return self._walk.inference.instance_of(info) if info and not referent.is_local else None

    def _named(self, type_: UnboundType, comment_lines: range | None) -> list[Type]:
        """Records the parts of a named type, and returns its arguments that are still to be walked."""
        walk = self._walk
        first = walk.lookup(type_.name.partition(".")[0])
        parts = self._dotted(first, type_, comment_lines)
        if parts is None:
            return list(type_.args)
        referent = parts[-1][2] if parts else first
        for other in first.others:
            for span, name, meaning, owner in self._dotted(other, type_, comment_lines) or ():
                walk.record(span, "annotation", name, meaning, owner)
        target = referent.target or referent.path
        if target in ANNOTATED and len(type_.args) > 1 and parts and comment_lines is None:
            # Its metadata is any expression, such as `Depends(session)`, and the parser keeps little of that.
            start = parts[0][0]
            if self._expressions.fragment(walk.place.source.between(start, type_), start):
                return []
        for span, name, meaning, owner in parts:
            walk.record(span, "annotation", name, meaning, owner)
        if target in LITERAL:
            return [argument for argument in type_.args if getattr(argument, "original_str_expr", None) is None]
        return list(type_.args[:1] if target in ANNOTATED else type_.args)

    def _dotted(self, referent: Referent, type_: UnboundType, comment_lines: range | None) -> list[_Part] | None:
        """The names between the dots, of which the first means `referent`. None if it is local."""
        walk = self._walk
        parts: list[_Part] = []
        for position, name in enumerate(type_.name.split(".")):
            receiver = None
            if position:
                receiver = None if isinstance(referent.node, MypyFile) else walk.inference.declared_type(referent)
                referent = resolve_member(walk, referent, receiver, name)[0]
            if referent.is_local:
                return parts or None
            if span := self._span(name, type_, parts[-1][0] if parts else None, comment_lines):
                parts.append((span, name, referent, receiver))
        return parts

    def _span(self, name: str, type_: Context, after: Span | None, comment_lines: range | None) -> Span | None:
        source = self._walk.place.source
        if comment_lines is not None:
            return source.find_in_comment(name, comment_lines.start, comment_lines.stop - 1)
        if after is None and (span := source.exactly(type_, name)):
            return span
        return source.find(name, after or source.start(type_), type_)


def _parts(type_: Type) -> list[Type]:
    if not isinstance(type_, types.ProperType):
        return []
    if isinstance(type_, types.UnionType | types.TypeList | types.TupleType):
        return list(type_.items)
    if isinstance(type_, types.UnpackType):
        return [type_.type]
    if isinstance(type_, types.CallableArgument):
        return [type_.typ]
    if isinstance(type_, types.TypedDictType):
        return [*type_.items.values(), *type_.extra_items_from]
    return []
