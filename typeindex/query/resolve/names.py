"""Understands the names and types that users write: any path, or a bare name."""

import difflib
import re
from collections.abc import Collection, Sequence
from typing import Final

from sqlalchemy import exists, func, select

from typeindex.analysis.environment import WILDCARD, AliasInfo, expand
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.definitions.catalog import Catalog
from typeindex.definitions.lookup import ABSENT, Definitions, Target, by_name
from typeindex.definitions.variants import Variants
from typeindex.errors import AmbiguousNameError, InputError, UnknownNameError
from typeindex.model import types
from typeindex.model.choices import MODULE
from typeindex.model.facts import FIRST_PARTY
from typeindex.model.nodes import SYMBOL_KINDS, SymbolKind
from typeindex.model.parse import parse_type
from typeindex.model.snapshot_sets import NOWHERE, SnapshotSet
from typeindex.model.text import storable
from typeindex.model.types import Type
from typeindex.query.resolve import forms
from typeindex.query.scope.results import PublicNames
from typeindex.query.scope.selection import Selection

TYPE_KINDS: Final = (SymbolKind.CLASS, SymbolKind.ALIAS)
MOVED_MARK: Final = "?"
"""Ends the name of a made-up alias for a type that moved, which has a target for each version."""
_VARIABLE_NAME: Final = re.compile(r"_?[A-Za-z]\d?|Self|.+\.(kw)?args")
_symbol, _mention = t.symbol.c, t.type_mention.c


class Names:
    """Works out what the names and types that a user wrote mean in the selected snapshots."""

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.catalog = Catalog(selection)
        self._heads: dict[tuple[str, str], Type] = {}

    def type(self, text: str) -> Type:
        """Parses a type that a user wrote, and resolves the names in it."""
        return self.resolve_type(parse_type(storable(text)))

    def find(self, name: str, what: str = "name", kinds: Collection[str] = SYMBOL_KINDS) -> dict[Target, SnapshotSet]:
        """Finds what a path names, with the snapshots where it does. Its first part may be a bare name."""
        path = storable(name.strip())
        first, dot, rest = path.partition(".")
        # `datetime` is a module and a class; which is meant depends on the question.
        may_be_module = bool(dot) or kinds is SYMBOL_KINDS
        for prefix in ("", "builtins.", "typing.")[0 if may_be_module else 1 :]:
            found = self.catalog.resolve(prefix + path)
            if found and (not prefix or dot or _commonest(found).kind in kinds):
                return found
        is_module = any(target.kind == MODULE for target in self.catalog.resolve(first))
        start = None
        if not (dot and is_module):
            start = self.best_path(first, [SymbolKind.CLASS]) or self.best_path(first, TYPE_KINDS if dot else kinds)
        if start and (found := self.catalog.resolve(start + dot + rest)):
            return found
        if self.is_mentioned(path) and dot:
            return {Target(path, ABSENT): self.selection.everywhere}
        raise self.unknown(path, what, kinds)

    def classes(self, name: str) -> dict[Target, SnapshotSet]:
        """Finds the classes that a path names, through aliases."""

        def through_alias(definitions: Definitions, target: Target) -> Target:
            if target.kind == SymbolKind.ALIAS:
                return definitions.definition(expand(definitions, types.named(target.fullname)).name) or target
            return target

        found: dict[Target, SnapshotSet] = {}
        for target, snapshots in self.find(name, "class", TYPE_KINDS).items():
            for class_, where in self.catalog.cases(snapshots, through_alias, target):
                found[class_] = found.get(class_, NOWHERE) | where
        if classes := {
            target: snapshots for target, snapshots in found.items() if target.kind in (SymbolKind.CLASS, ABSENT)
        }:
            return classes
        raise UnknownNameError(f"{name} is not a class: its kind is {_commonest(found).kind}.")

    def resolve_type(self, type_: Type) -> Type:
        """Replaces each name in a type with the full name under which the catalog knows it."""
        forms.require_type(type_)
        return self._resolve_parts(type_)

    def _resolve_parts(self, type_: Type) -> Type:
        if type_.kind == types.LITERAL:
            if not type_.name.startswith(type_.args[0].name):
                return type_
            owner, _, member = type_.name.rpartition(".")
            if found := self.catalog.resolve(type_.name):  # an enum's member, or a sentinel
                owner, _, member = _commonest(found).fullname.rpartition(".")
            else:
                owner = self._resolve_head(Type(types.NAMED if "." in owner else types.VARIABLE, owner)).name
                owner = _commonest(self.catalog.resolve(owner) or {Target(owner, ABSENT): NOWHERE}).fullname
            return Type(types.LITERAL, f"{owner}.{member}", (types.named(owner),))
        if type_.kind == types.CALLABLE and type_.args and self._is_stored_variable(type_.args[0]):
            args = [type_.args[0], self._resolve_parts(type_.args[1])]  # Though a class may have that name too.
        else:
            args = [self._resolve_parts(arg) for arg in type_.args]
        if type_.kind in (types.NAMED, types.VARIABLE) and type_ != WILDCARD:
            head = self._resolve_head(type_)
            if args and head.kind == types.VARIABLE:
                raise InputError(f"{type_.name} takes no type arguments. Write {type_.name} alone.")
            if not args:
                return head
            return types.named(head.name, *forms.type_arguments(self.selection, type_, head.name, args))
        forms.require_parts(type_, args)
        if type_.kind == types.CALLABLE and args and args[0].kind == types.VARIABLE:
            self._note_parameter_specification(args[0].name)
        return types.rebuilt(type_, args)

    def _is_stored_variable(self, type_: Type) -> bool:
        return type_.kind == types.VARIABLE and self.is_mentioned(type_.name)

    def _note_parameter_specification(self, name: str) -> None:
        note = f"{name} is taken to be a ParamSpec. For one parameter, put it in a list: [{name}]."
        if name != WILDCARD.name and "P" not in name and note not in self.selection.notes:
            self.selection.notes.append(note)

    def _resolve_head(self, type_: Type) -> Type:
        key = (type_.kind, type_.name)
        if key not in self._heads:
            name = type_.name
            if type_.kind == types.VARIABLE and _VARIABLE_NAME.fullmatch(name) and not self._defines_type(name):
                self._heads[key] = type_
            else:
                found = self._dotted_type(name) if "." in name else self._bare_type(name)
                if found is None:
                    raise self.unknown(name, "type", TYPE_KINDS)
                self._heads[key] = found
        return self._heads[key]

    def _defines_type(self, name: str) -> bool:
        """Whether first-party code has a class of this short name, which would otherwise be a type variable."""
        own = exists().where(
            self.selection.links.c.module_id == _symbol.module_id,
            self.selection.links.c.origin == FIRST_PARTY,
            self.selection.is_chosen,
        )
        return bool(
            self.selection.rows(
                select(_symbol.id).where(_symbol.name == name, _symbol.kind == SymbolKind.CLASS, own).limit(1)
            )
        )

    def is_mentioned(self, name: str) -> bool:
        """Whether some stored type has this name in it, even if nothing defines it."""
        return bool(self.selection.rows(select(_mention.type_id).where(_mention.name == name).limit(1)))

    def _dotted_type(self, path: str) -> Type | None:
        found = self.catalog.resolve(path)
        usable = {target: snapshots for target, snapshots in found.items() if target.kind in (*TYPE_KINDS, ABSENT)}
        if not usable:
            if self.is_mentioned(path):
                return types.named(path)
            if not found:
                return None
            other = _commonest(found)
            if other.kind == SymbolKind.TYPE_VARIABLE or other.fullname.endswith(".Self"):
                return Type(types.VARIABLE, other.fullname.rpartition(".")[2])
            raise UnknownNameError(f"{path} is not a type: its kind is {other.kind}.")
        meanings = by_name(usable)
        self.catalog.expect_types(meanings)
        if len(meanings) == 1:
            return types.named(next(iter(meanings)))
        # It moved between versions. A snapshot that lacks the path may still mention what it usually means.
        meanings[_commonest(usable).fullname] |= self.selection.everywhere - SnapshotSet.union(meanings.values())
        name = path + MOVED_MARK
        self.catalog.aliases.known[name] = Variants(
            (AliasInfo(types.named(meaning)), snapshots) for meaning, snapshots in meanings.items()
        )
        return types.named(name)

    def _bare_type(self, name: str) -> Type | None:
        for path in (f"builtins.{name}", f"typing.{name}"):
            if any(target.kind in TYPE_KINDS for target in self.catalog.resolve(path)) or self.is_mentioned(path):
                return self._dotted_type(path)
        best = self.best_path(name, [SymbolKind.CLASS]) or self.best_path(name, [SymbolKind.ALIAS])
        if best is None and self.is_mentioned(name):
            return Type(types.VARIABLE, name)
        if best is None:
            endings = select(_mention.name).where(_mention.name.endswith(f".{name}", autoescape=True)).distinct()
            best = self._shortest(
                name, [row.name for row in self.selection.rows(endings) if row.name.endswith(f".{name}")]
            )
        return self._dotted_type(best) if best else None

    def best_path(self, name: str, kinds: Collection[str]) -> str | None:
        """Finds the path to the definition called `name` whose public name has the fewest dots."""
        query = select(_symbol.module_id, _symbol.id, _symbol.fullname)
        rows = self.selection.rows(
            query.where(_symbol.name == name, among(_symbol.kind, kinds), self.selection.holds(_symbol.module_id))
        )
        public_names = PublicNames(self.selection, [(row.module_id, row.id) for row in rows])
        # One definition may have other public names in other snapshots; that is no ambiguity.
        public: dict[str, str] = {}
        for row in rows:
            for path, _ in public_names.all(row.module_id, row.id):
                if path:
                    public[row.fullname] = min(path, public.get(row.fullname, path), key=lambda p: (p.count("."), p))
        return self._shortest(name, list(public.values()) or [row.fullname for row in rows])

    def _shortest(self, name: str, paths: Sequence[str]) -> str | None:
        fewest = min((path.count(".") for path in paths), default=0)
        best = sorted({path for path in paths if path.count(".") == fewest})
        if len(best) > 1:
            raise AmbiguousNameError(name, best)
        if best:
            self.selection.notes.append(f"{name} is taken to mean {best[0]}.")
        return best[0] if best else None

    def unknown(self, name: str, what: str, kinds: Collection[str]) -> UnknownNameError:
        """Makes the error for a name that the index lacks, with up to three suggestions."""
        last = name.rpartition(".")[2]
        is_candidate = among(_symbol.kind, kinds) & func.length(_symbol.name).between(len(last) - 2, len(last) + 2)
        known = [row.name for row in self.selection.rows(select(_symbol.name).where(is_candidate).distinct())]
        close = difflib.get_close_matches(last.lower(), {found.lower() for found in known}, n=5, cutoff=0.7)
        near = [found for found in known if found.lower() in close]
        is_near = _symbol.name.in_([last, *near]) & is_candidate & self.selection.holds(_symbol.module_id)
        rows = self.selection.rows(
            select(_symbol.module_id, _symbol.id, _symbol.fullname).where(is_near).order_by(_symbol.id).limit(2000)
        )
        public_names = PublicNames(self.selection, [(row.module_id, row.id) for row in rows])
        paths = {path or row.fullname for row in rows for path, _ in public_names.all(row.module_id, row.id)}
        if kinds is SYMBOL_KINDS:
            modules = [row.name for row in self.selection.rows(select(t.module.c.name).distinct())]
            paths.update(difflib.get_close_matches(name, modules, cutoff=0.85))
        if not paths:  # Without their modules, types are known only by their mentions.
            mentioned = select(_mention.name).where(_mention.name.iendswith(f".{last}", autoescape=True)).distinct()
            paths = {row.name for row in self.selection.rows(mentioned)}

        def distance(path: str) -> tuple[float, int, str]:
            compared = path if "." in name else path.rpartition(".")[2]
            return (-difflib.SequenceMatcher(None, name.lower(), compared.lower()).ratio(), path.count("."), path)

        where = " in the chosen projects" if self.selection.scope.projects else ""
        return UnknownNameError(f"the index knows no {what} {name!r}{where}.", sorted(paths, key=distance)[:3])


def _commonest(found: dict[Target, SnapshotSet]) -> Target:
    """Picks the target that the most snapshots have."""
    return max(found, key=lambda target: (found[target].count, target.fullname))
