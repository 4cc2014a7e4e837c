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
from typeindex.model.paths import code_path
from typeindex.quality.unused import outside
from typeindex.quality.unused.classes import Hierarchies
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped
from typeindex.quality.unused.evidence import Access, Mention
from typeindex.quality.unused.handovers import ValuesWithEffects
from typeindex.query.scope.selection import Selection

_HOOK: Final = re.compile(r"(visit|leave|depart)[_A-Z]|pytest_|_[a-z]\w*[a-z]_$|_(asdict|fields)$")
"""Visitors' and pytest's hooks, and names between single underscores, which Jupyter, enum and ctypes look up."""
_MODULE_HOOKS: Final = {
    "AWS Lambda": "lambda_handler",
    "Django": r"urlpatterns|app_name|handler\d{3}|default_app_config|register|Command",
    "Flask": "app|create_app|make_app",
    "gunicorn": r"on_(starting|reload|exit)|when_ready|(pre|post)_(fork|exec|request|worker_init)|(worker|child)_exit",
    "Jupyter": r"(un)?load_ipython_extension|_?(load_)?jupyter_\w+",
    "Pyramid": "includeme",
    "unittest": "load_tests",
    "WSGI and ASGI": "application",
}
"""The names that each tool looks up in a module."""
_MEMBER_HOOKS: Final = {
    "Django": "process_(view|exception|template_response)|(a?sync)_capable",
    "Flask-Login": "get_id|is_(active|anonymous|authenticated)",
}
"""The names that each tool looks up in a class, which needs no base for that."""
_MODULE_HOOK, _MEMBER_HOOK = (re.compile("|".join(hooks.values())) for hooks in (_MODULE_HOOKS, _MEMBER_HOOKS))
_NAMED_LIKE_SETTINGS: Final = re.compile(r"(conf|config|configuration|settings)(\.|_|$)")
"""How a module of settings is commonly named, or a package of them."""
_NAMED_LIKE_TOOL_SETTINGS: Final = re.compile(r"gunicorn|celery_?(conf|settings)")
"""Likewise, for the tools whose settings are in lower case."""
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
        self,
        selection: Selection,
        codebase: Codebase,
        candidates: Sequence[Candidate],
        hierarchies: Hierarchies,
        registered: Set[str],
        command_modules: Set[str],
    ) -> None:
        """`registered` are the entry points, and the definitions under a framework's decorator.

        `command_modules` count as imported, since it is known what Django takes from them.
        """
        self._hierarchies, self._registered = hierarchies, registered
        self._test_paths = {code_path(module.path) for module in codebase.walked if module.is_test}
        self._effects = ValuesWithEffects(selection, codebase)
        self._searched = outside.searched_modules(selection, codebase)
        self._unseen = outside.unseen_code(selection, codebase)
        self._imported = outside.imported_modules(selection, codebase) | command_modules
        self._imported_by_tests = outside.imported_modules(selection, codebase, by_tests=True) - self._searched
        self._files: dict[tuple[str, str, str], str] = {}
        """The file that spells a name, by the module that defines it, the kind of fact and the name."""
        self._read_facts(selection, codebase)
        star_imports = outside.star_imports(selection, codebase)
        own = {module.name for module in codebase.modules.values() if not module.is_test}
        settings = {each.module.name for each in candidates if not each.owner and each.name in _DJANGO_SETTINGS}
        loaders = outside.modules_loading_settings(selection, codebase)
        likely = loaders | set(filter(_NAMED_LIKE_SETTINGS.search, own)) if settings or loaders else set()
        self._likely_settings = outside.with_star_imported(likely, star_imports)
        """The modules whose upper-case names may be settings, each with the module through which they are."""
        settings.update(filter(_NAMED_LIKE_TOOL_SETTINGS.search, own))
        settings.update(module for module, kind, name in self._files if kind == runtime.IN_PATH and not name)
        with_code = {each.module.name for each in candidates if each.kind in _CODE}
        self._importing_for_themselves = with_code - settings - self._searched
        """The modules that import a name for their own code, and not so that a tool finds it there."""
        self._loaded_by_name = outside.with_star_imported((own - self._imported) | self._searched, star_imports)
        """The modules in which a tool may look up any public name, each with the module through which it does."""
        self._settings = outside.with_star_imported(settings, star_imports)
        """The modules whose variables a tool may read, likewise."""
        self._public_modules = outside.with_star_imported(set(filter(is_public_module, own)), star_imports)
        """The public modules, and the private ones whose names they take."""

    def _read_facts(self, selection: Selection, codebase: Codebase) -> None:
        """Reads where names are spelled."""
        c = t.source_runtime.c
        modules = grouped((each.source_set_id, each.name) for each in codebase.modules.values() if not each.is_test)
        kinds = [*_SPELLINGS, runtime.BY_PREFIX]
        query = select(t.source_runtime).where(among(c.set_id, modules.keys() - {None}), among(c.kind, kinds))
        for set_id, kind, name, value in selection.rows(query):
            self._files |= {(module, kind, name): value for module in modules[set_id]}

    def is_offered(self, candidate: Candidate, mentions: Sequence[Mention]) -> bool:
        """Whether a definition has a public name, or a public module imports it from a private one."""
        module = candidate.module.name
        if candidate.is_public or is_public_module(module):
            return candidate.is_public
        if "._" in candidate.fullname.removeprefix(module):
            return False
        return module in self._public_modules or any(
            each.access is Access.IMPORT and each.module.name in self._public_modules for each in mentions
        )

    def dotted_path(self, candidate: Candidate) -> str | None:
        """Says which file outside the tests has a dotted path to a definition, or gives None."""
        path = self._files.get((candidate.module.name, runtime.IN_PATH, candidate.name))
        return _SPELLINGS[runtime.IN_PATH].format(path) if path and path not in self._test_paths else None

    def spelling(self, candidate: Candidate) -> str | None:
        """Says which template, string or other text spells a definition's name, or gives None."""
        # A template gets at members only. A variable is often named like a string that has nothing to do with it.
        ignored = {runtime.IN_TEMPLATE} if candidate.owner is None else set()
        if candidate.owner is None and candidate.kind not in _CODE:
            ignored.add(runtime.IN_STRING)
        for kind, words in _SPELLINGS.items():
            if kind not in ignored and (path := self._files.get((candidate.module.name, kind, candidate.name))):
                return words.format(path)
        return None

    def doubt(self, candidate: Candidate, mentions: Sequence[Mention]) -> str | None:
        """Tells why a definition may be reached all the same, or gives None."""
        module, name, owner = candidate.module.name, candidate.name, candidate.owner
        if path := self._unseen.get(candidate.fullname.partition(".")[0]):
            return f"the code behind {path} was not seen"
        if owner is None and module in self._searched:
            return "its module is searched with getattr or globals, or passed as a value"
        if _HOOK.match(name) or (_MEMBER_HOOK if owner else _MODULE_HOOK).fullmatch(name):
            return "it is named like a hook"
        if path := self._files.get((module, runtime.BY_PREFIX, name)):
            return f"a getattr in {path} builds names like it"
        if callee := self._effects.callee(candidate):
            return f"making or keeping its value may have an effect, through {callee}"
        if name.startswith("_"):
            return None
        if owner and any(map(self._is_handed_over, self._hierarchies.with_subclasses(owner))):
            return "its class is handed to a framework"
        if module not in self._imported:
            return "nothing imports its module, which a tool may load by name"
        if candidate.kind == SymbolKind.ATTRIBUTE:
            return "a template or a serializer may read an attribute"
        if not owner and (reason := self._doubt_by_module(candidate, mentions)):
            return reason
        if name.isupper() and module in self._likely_settings:
            return f"a framework may read it as a setting of {self._likely_settings[module]}"
        return None

    def _is_handed_over(self, class_name: str) -> bool:
        """Whether a class is registered, or a dotted path names it, as Django's settings name a middleware."""
        module, _, name = class_name.rpartition(".")
        return class_name in self._registered or (module, runtime.IN_PATH, name) in self._files

    def _doubt_by_module(self, candidate: Candidate, mentions: Sequence[Mention]) -> str | None:
        """Tells which module a tool may find a top-level name in: its own, or one that passes it on, as `wsgi` does."""
        importers = {each.module.name for each in mentions if each.access is Access.IMPORT}
        for module in (candidate.module.name, *sorted(importers - self._importing_for_themselves)):
            loaded = self._loaded_by_name.get(module)
            # A module that tests import may have its star imports for their sake. Settings, in upper case, still count.
            if loaded and (loaded not in self._imported_by_tests or candidate.name.isupper() or module in importers):
                return f"a tool may load {loaded} by name, and find it there"
            if module in self._settings and candidate.kind == SymbolKind.VARIABLE:
                return f"a framework may read it as a setting of {self._settings[module]}"
        return None
