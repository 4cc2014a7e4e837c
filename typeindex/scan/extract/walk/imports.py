"""Walks import statements, and binds each name to the path that it was imported by."""

from mypy.nodes import Import, ImportAll, ImportBase, ImportFrom

from typeindex.scan.extract.walk.referents import Referent
from typeindex.scan.extract.walk.source import Span
from typeindex.scan.extract.walk.state import Walk


class ImportVisitor:
    """Finds the occurrences in the imports of one module."""

    def __init__(self, walk: Walk) -> None:
        self._walk = walk

    def modules(self, node: Import) -> None:
        names = self._walk.names
        span = self._seek(node, None, "import")
        for path, alias in node.ids:
            span = self._module(node, span, path, names.module(path))
            if alias:
                span = self._seek(node, span, "as", alias)
            top = path.partition(".")[0]
            self._bind(alias or top, names.module(path if alias else top))

    def names(self, node: ImportFrom) -> None:
        walk = self._walk
        module = walk.names.module(walk.names.absolute(node.id, node.relative))
        span = self._seek(node, None, "from")
        if node.id:
            span = self._module(node, span, node.id, module)
        span = self._seek(node, span, "import")
        for name, alias in node.names:
            referent = walk.names.imported(module, name)
            span = self._seek(node, span, name)
            walk.record(span, "import", name, referent)
            if alias:
                span = self._seek(node, span, "as", alias)
            self._bind(alias or name, referent)

    def everything(self, node: ImportAll) -> None:
        walk = self._walk
        path = walk.names.absolute(node.id, node.relative)
        walk.record(self._seek(node, None, "import", "*"), "import", "*", walk.names.module(path))
        if not walk.place.is_unreachable:
            walk.names.star_imports.append(path)

    def _module(self, node: ImportBase, after: Span, path: str, module: Referent) -> Span:
        parts = path.split(".")
        span = self._seek(node, after, *parts)
        self._walk.record(span, "import", parts[-1], module)
        return span

    def _seek(self, node: ImportBase, after: Span | None, *tokens: str) -> Span:
        """The place of the last of the tokens, which follow each other."""
        source = self._walk.place.source
        span = after or source.start(node)
        for token in tokens:
            span = source.find(token, span, node) or span
        return span

    def _bind(self, name: str, referent: Referent) -> None:
        """As for mypy, the first import counts, unless it is for another platform or version."""
        place = self._walk.place
        scope = self._walk.names.top if name in place.scope.globals else place.scope
        known = scope.names.get(name)
        is_imported = known is not None and not known.is_local
        if name in scope.names and name not in scope.unreached and (is_imported or place.is_unreachable):
            return
        scope.names[name] = referent
        if place.is_unreachable:
            scope.unreached.add(name)
        else:
            scope.unreached.discard(name)
