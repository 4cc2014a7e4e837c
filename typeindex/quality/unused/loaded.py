"""The definitions that a framework surely loads, though no code names them."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from sqlalchemy import select

from typeindex.db import tables as t
from typeindex.db.sql import among
from typeindex.model.entry_points import EntryKind
from typeindex.quality.unused import outside
from typeindex.quality.unused.classes import Hierarchies
from typeindex.quality.unused.codebases import Candidate, Codebase, grouped, inside
from typeindex.quality.unused.django_settings import DJANGO_SETTINGS
from typeindex.quality.unused.evidence import Mention, SignsOfUse
from typeindex.query.scope.selection import Selection

_STARTED: Final = tuple(kind.value for kind in (EntryKind.ROUTE, EntryKind.COMMAND, EntryKind.TASK))
_OF_REVISION: Final = frozenset({"revision", "down_revision", "branch_labels", "depends_on", "upgrade", "downgrade"})
"""What Alembic reads in a revision."""
_OF_URLS: Final = frozenset({"urlpatterns", "app_name", "handler400", "handler403", "handler404", "handler500"})
"""What Django reads in a module of URL patterns."""
_BY_PATH: Final = {
    "Command": re.compile(r"(.*/)?management/commands/[^_/][^/]*\.pyi?"),
    "Migration": re.compile(r"(.*/)?migrations/[^_~/][^/]*\.pyi?"),
    "application": re.compile(r"(.*/)?[aw]sgi\.pyi?"),
}
"""The names that Django and its servers load from the files with certain paths."""
_MIGRATION: Final = "django.db.migrations.migration.Migration"
_APP_CONFIG: Final = "django.apps.config.AppConfig"
_ONLY_IN_SETTINGS: Final = frozenset({"INSTALLED_APPS", "ROOT_URLCONF"})
_NAMED_SETTINGS: Final = re.compile(r"(.*[._])?settings([._].*)?")


class LoadedByFrameworks:
    """Finds the entry points of a codebase, and what Django and Alembic load from it by name."""

    def __init__(
        self,
        selection: Selection,
        evidence: SignsOfUse,
        codebase: Codebase,
        candidates: Sequence[Candidate],
        hierarchies: Hierarchies,
    ) -> None:
        self._selection, self._evidence, self._codebase = selection, evidence, codebase
        self._hierarchies = hierarchies
        self._top_level = grouped((each.module.name, each.name) for each in candidates if not each.owner)
        self.names = {*self._entry_points(), *self._of_alembic()}
        """The full names of what is loaded."""
        self.command_modules: set[str] = set()
        """The modules of management commands, which Django imports for nothing but their `Command`."""
        self.settings_mentions: dict[str, set[Mention]] = {}
        """Where code gets at each setting through `django.conf.settings`, by the setting's full name."""
        if self._imports_django():
            self._add_django_files()
            self._add_django_settings()
            self.names.update(self._django_classes())

    def _entry_points(self) -> Iterator[str]:
        """The routes, commands and tasks that are declared outside tests, and are not local to a function."""
        start, link = t.start.c, t.snapshot_module.c
        query = select(start.fullname).where(link.snapshot_id == self._codebase.snapshot.snapshot_id, ~link.is_test)
        query = query.where(start.set_id == link.entry_set_id, among(start.kind, _STARTED))
        return (name for name in self._selection.connection.scalars(query) if "<" not in name)

    def _of_alembic(self) -> Iterator[str]:
        for module, names in self._top_level.items():
            if {"revision", "down_revision"} <= names:
                yield from (f"{module}.{name}" for name in names & _OF_REVISION)

    def _imports_django(self) -> bool:
        c, set_ids = t.import_.c, {module.import_set_id for module in self._codebase.walked} - {None}
        query = select(c.imported).where(among(c.set_id, set_ids), inside(c.imported.concat(""), ["django"]))
        return self._selection.connection.scalar(query.limit(1)) is not None

    def _add_django_files(self) -> None:
        """Adds what Django loads from files of URL patterns, commands and migrations, which may also import it."""
        modules = [module for module in self._codebase.walked if not module.is_test]
        paths = {f"{it.name}.{name}" for it in modules for name, file in _BY_PATH.items() if file.fullmatch(it.path)}
        self.names.update(self._evidence.follow_paths(self._codebase, paths).values())
        for module, names in self._top_level.items():
            if "urlpatterns" in names:
                self.names.update(f"{module}.{name}" for name in names & _OF_URLS)
            if "Command" in names and f"{module}.Command" in paths:
                self.command_modules.add(module)

    def _django_classes(self) -> Iterator[str]:
        """The migrations in folders of any name, and each app's configuration, if it has only one."""
        yield from (name for name in self._hierarchies.with_subclasses(_MIGRATION) if name.endswith(".Migration"))
        configs = grouped((name.rpartition(".")[0], name) for name in self._hierarchies.with_subclasses(_APP_CONFIG))
        for module, names in configs.items():
            if module.endswith(".apps") and len(names) == 1:
                yield from names

    def _add_django_settings(self) -> None:
        star_imports = outside.star_imports(self._selection, self._codebase)
        sure = {
            module
            for module, names in self._top_level.items()
            if names & _ONLY_IN_SETTINGS or (_NAMED_SETTINGS.fullmatch(module) and names & DJANGO_SETTINGS)
        }
        importers = grouped((imported, module) for module, each in star_imports.items() for imported in each)
        modules = outside.with_star_imported(outside.with_star_imported(sure, importers).keys(), star_imports)
        mentions = self._evidence.django_settings(self._codebase)
        for module in modules:
            for name in filter(str.isupper, self._top_level.get(module, ())):
                if name in DJANGO_SETTINGS:
                    self.names.add(f"{module}.{name}")
                self.settings_mentions[f"{module}.{name}"] = mentions[name]
