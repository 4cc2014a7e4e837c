"""The ways in which a tool or a framework may reach a definition that no code names."""

import re
from collections.abc import Sequence, Set
from typing import Final

from sqlalchemy import select

from typeindex.analysis.visibility import is_public_module
from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model import runtime
from typeindex.model.nodes import SymbolKind
from typeindex.quality.unused import outside
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped
from typeindex.quality.unused.evidence import Access, Mention
from typeindex.query.scope.selection import Selection

_HOOK: Final = re.compile(r"(visit|leave|depart)[_A-Z]|pytest_|_[a-z]\w*[a-z]_$|_(asdict|fields)$")
"""Visitors' and pytest's hooks, and names between single underscores, which Jupyter, enum and ctypes look up."""
_MODULE_HOOK: Final = re.compile(
    r"urlpatterns|app_name|handler\d{3}|default_app_config|application|lambda_handler|load_tests|includeme"
    r"|(un)?load_ipython_extension|_?(load_)?jupyter_\w+"
)
"""What Django, WSGI servers, AWS Lambda, unittest, Pyramid and Jupyter look up in a module."""
_DJANGO_SETTINGS: Final = frozenset({"INSTALLED_APPS", "MIDDLEWARE", "ROOT_URLCONF", "DATABASES"})
"""A module that defines one of these holds settings."""
_CODE: Final = (SymbolKind.FUNCTION, SymbolKind.CLASS)
_SPELLINGS: Final = {
    runtime.IN_TEMPLATE: "the template {}",
    runtime.IN_PATH: "a dotted path in {}",
    runtime.IN_OTHER_CODE: "{}, which is not indexed,",
    runtime.IN_STRING: "a string in {}",
}


class Conventions:
    """Tells how something that the index cannot see may reach the definitions of one codebase."""

    def __init__(
        self, selection: Selection, codebase: Codebase, candidates: Sequence[Candidate], registered: Set[str]
    ) -> None:
        """`registered` are the entry points, and the definitions under a framework's decorator."""
        self._registered = registered
        self._searched = outside.searched_modules(selection, codebase)
        self._unseen = outside.unseen_code(selection, codebase)
        self._imported = outside.imported_modules(selection, codebase)
        self._tested = outside.imported_modules(selection, codebase, by_tests=True) - self._searched
        self._files: dict[tuple[str, str, str], str] = {}
        """The file that spells a name, by the module that defines it, the kind of fact and the name."""
        star_imports = self._read_facts(selection, codebase)
        own = {module.name for module in codebase.modules.values() if not module.is_test}
        settings = {each.module.name for each in candidates if not each.owner and each.name in _DJANGO_SETTINGS}
        named = {module for module, kind, name in self._files if kind == runtime.IN_PATH and not name}
        self._with_code = {each.module.name for each in candidates if each.kind in _CODE} - settings - named
        """The modules that may import a name for their own code, and not for a tool."""
        self._loaded = _with_star_imported((own - self._imported) | self._searched, star_imports)
        """The modules in which a tool may look up any public name, each with the module through which it does."""
        self._configuring = _with_star_imported(settings | named, star_imports)
        """The modules whose variables a tool may read, likewise."""
        self._offered = _with_star_imported(set(filter(is_public_module, own)), star_imports)
        """The public modules, and the private ones whose names they take."""

    def _read_facts(self, selection: Selection, codebase: Codebase) -> dict[str, set[str]]:
        """Reads where names are spelled. Gives the modules that each module imports with a star."""
        c = t.source_runtime.c
        modules = grouped((each.source_set_id, each.name) for each in codebase.modules.values() if not each.is_test)
        kinds = [*_SPELLINGS, runtime.BY_PREFIX, runtime.STAR_IMPORT]
        query = select(t.source_runtime).where(among(c.set_id, modules.keys() - {None}), among(c.kind, kinds))
        for set_id, kind, name, value in selection.rows(query):
            self._files |= {(module, kind, name): value for module in modules[set_id]}
        return grouped((module, name) for module, kind, name in self._files if kind == runtime.STAR_IMPORT)

    def is_offered(self, candidate: Candidate, mentions: Sequence[Mention]) -> bool:
        """Whether a definition has a public name, or a public module imports it from a private one."""
        module = candidate.module.name
        if candidate.is_public or is_public_module(module):
            return candidate.is_public
        if "._" in candidate.fullname.removeprefix(module):
            return False
        return module in self._offered or any(
            each.access is Access.IMPORT and each.module.name in self._offered for each in mentions
        )

    def spelling(self, candidate: Candidate) -> str | None:
        """Says which template, string or other text spells a definition's name, or gives None."""
        for kind, words in _SPELLINGS.items():
            is_for_members = kind in (runtime.IN_TEMPLATE, runtime.IN_STRING)
            path = self._files.get((candidate.module.name, kind, candidate.name))
            if path and (candidate.owner or not is_for_members):
                return words.format(path)
        return None

    def doubt(self, candidate: Candidate, mentions: Sequence[Mention]) -> str | None:
        """Tells why a definition may be reached all the same, or gives None."""
        module, name, owner = candidate.module.name, candidate.name, candidate.owner
        if path := self._unseen.get(candidate.fullname.partition(".")[0]):
            return f"the code behind {path} was not seen"
        if owner is None and module in self._searched:
            return "its module is searched with getattr or globals, or passed as a value"
        if _HOOK.match(name) or (owner is None and _MODULE_HOOK.fullmatch(name)):
            return "it is named like a hook"
        if path := self._files.get((module, runtime.BY_PREFIX, name)):
            return f"a getattr in {path} builds names that start like it"
        if name.startswith("_"):
            return None
        if owner and (owner in self._registered or (module, runtime.IN_PATH, owner.rpartition(".")[2]) in self._files):
            return "its class is handed to a framework"
        if module not in self._imported:
            return "nothing imports its module, which a tool may load by name"
        if candidate.kind == SymbolKind.ATTRIBUTE:
            return "a template or a serializer may read an attribute"
        return None if owner else self._doubt_by_module(candidate, mentions)

    def _doubt_by_module(self, candidate: Candidate, mentions: Sequence[Mention]) -> str | None:
        """A name is also found in a module that imports it to pass it on, as a `wsgi.py` does."""
        importers = {each.module.name for each in mentions if each.access is Access.IMPORT}
        for module in (candidate.module.name, *sorted(importers - self._with_code)):
            loaded = self._loaded.get(module)
            # That tests import a module explains its star imports, unless they bring settings, which are upper case.
            if loaded and (loaded not in self._tested or candidate.name.isupper() or module in importers):
                return f"a tool may load {loaded} by name, and find it there"
            if module in self._configuring and candidate.kind == SymbolKind.VARIABLE:
                return f"a framework may read it as a setting of {self._configuring[module]}"
        return None


def _with_star_imported(modules: Set[str], star_imports: dict[str, set[str]]) -> dict[str, str]:
    """Adds the modules whose names they take with `import *`. Gives each with the one of `modules` that leads to it."""
    found = {module: module for module in modules}
    waiting = sorted(modules)
    while waiting:
        module = waiting.pop()
        for imported in sorted(star_imports.get(module, set()) - found.keys()):
            found[imported] = found[module]
            waiting.append(imported)
    return found
