"""From a scan's dependency entries to uses: which code uses which definition.

mypy also makes a definition depend on itself and on what it might override. Those entries look like uses, so they
count only where the source spells the name out.
"""

import ast
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from typeindex.cache.deps import read_dependencies
from typeindex.cache.faults import Fault
from typeindex.db import tables as t
from typeindex.db.facts import USES, FactSet
from typeindex.ingest.draft import Draft, Findings, StoredModule
from typeindex.ingest.enrich.definitions import Definitions
from typeindex.model.facts import FIRST_PARTY, Problem
from typeindex.model.nodes import is_invented
from typeindex.model.paths import is_package
from typeindex.model.uses import UNTRACKED_MODULES, Use
from typeindex.source import names
from typeindex.source.files import is_folder, read_regular
from typeindex.source.outline import parse


def read_uses(connection: Connection, draft: Draft, modules: Sequence[StoredModule]) -> Findings:
    """Only a scan is sure to have run mypy cold, and only then are its dependency entries true."""
    workspace = draft.workspace
    if workspace is None:
        return Findings()
    folder = workspace.cache

    def unknown(cause: str) -> Findings:
        return Findings(problems=[Problem(draft.where, None, "warning", "no_uses", f"{cause}, so uses are unknown")])

    definitions = Definitions(connection, {stored.name: stored.module_id for stored in modules})
    own = {stored.name: stored for stored in modules if stored.selected.origin == FIRST_PARTY}
    try:
        dependencies = read_dependencies(folder, lambda user: definitions.module_of(user) in own)
    except Fault as fault:
        return unknown(fault.reason)
    users = defaultdict(list)
    for user in dependencies:
        users[definitions.module_of(user)].append(user)
    uses: dict[int, FactSet] = {}
    for module, stored in own.items():
        file = stored.selected.file
        if is_folder(file):  # a namespace package
            uses[stored.module_id] = {}
        elif file in workspace.files and (tree := _checked_code(file)):
            imports = names.imported_names(tree, module, is_package(stored.selected.path))
            sieve = _Sieve(definitions, module, names.names_by_scope(tree, module), imports)
            found = {Use(user, used) for user in users[module] for used in sieve.used(user, dependencies[user])}
            uses[stored.module_id] = {t.use: sorted(found)}
    return Findings({USES: uses})


def _checked_code(file: Path) -> ast.Module | None:
    """None unless mypy saw the bodies of its functions."""
    content = None if file.suffix == ".pyi" else read_regular(file)
    if content is None:
        return None
    try:
        tree = parse(content)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None  # Reading its sources has warned of that.
    return None if names.is_unchecked(content, tree) else tree


@dataclass
class _Sieve:
    """Tells one module's uses from mypy's other dependencies."""

    definitions: Definitions
    module: str
    spelled: dict[str, set[str]]
    imports: dict[str, str]

    def used(self, user: str, dependencies: set[str]) -> Iterator[str]:
        for name in dependencies:
            for used in self._meanings(user, name):
                is_left_out = used.partition(".")[0] in UNTRACKED_MODULES or is_invented(used)
                if used not in (user, self.module) and not is_left_out:
                    yield used

    def _meanings(self, user: str, name: str) -> Iterator[str]:
        definitions = self.definitions
        owner, _, member = name.rpartition(".")
        user_class, _, user_name = user.rpartition(".")
        found = definitions.resolve(name)
        if member == user_name and owner in definitions.mro(user_class):
            if found and self._calls_overridden(user, found):
                yield found
        elif found is None:
            yield from self._unresolved(name)
        elif member == "__new__":
            # Calling a class names both constructors, but through an alias not the class.
            yield from (owner, found)
        elif user != self.module or definitions.module_of(name) != self.module or self._is_read_at_top(found):
            yield found

    def _calls_overridden(self, user: str, overridden: str) -> bool:
        user_class, _, member = user.rpartition(".")
        spelled = self.spelled[user]
        if member not in spelled:
            return False
        if "super" not in spelled or overridden.split(".")[-2] in spelled:
            return True
        return overridden == self.definitions.first_in(self.definitions.mro(user_class)[1:], member)

    def _is_read_at_top(self, fullname: str) -> bool:
        name = fullname.rpartition(".")[2]
        return name in self.spelled[self.module] or (_is_dunder(name) and self.definitions.kind(fullname) == "method")

    def _unresolved(self, name: str) -> Iterator[str]:
        owner, _, member = name.rpartition(".")
        if owner == self.module:
            # The module's other unknown names are mypy's own, such as `__file__` or a class's type parameter.
            if self.definitions.is_missing_import(name):
                yield self.imports.get(member, name)
        elif "builtins.type" in self.definitions.mro(owner):
            return  # mypy looks for each member of a class on its metaclass too.
        # An operator tries several special methods, of which a class has only some.
        elif not (_is_dunder(member) and self.definitions.resolve(owner)):
            yield name


def _is_dunder(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")
