"""Joins what a project declares, what it has and what it imports: its dependencies, and each module's library."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Final, NamedTuple

from typeindex.ingest.draft import Dependency, Draft, Library, Packages, StoredModule
from typeindex.ingest.enrich.sources import is_what_mypy_read
from typeindex.model.facts import FIRST_PARTY, THIRD_PARTY, Problem
from typeindex.model.paths import PYTHON_SUFFIXES, import_root, is_within_any, top_package, with_parents
from typeindex.model.text import storable
from typeindex.source import distributions
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.declared.needs import UNREADABLE, Need, Needs, Role
from typeindex.source.declared.projects import ProjectTree
from typeindex.source.distributions import Distribution, normalized
from typeindex.source.files import is_regular, read_regular
from typeindex.source.package_graph import PackageGraph
from typeindex.source.packages import HeldPackage, Package, ProjectPackages, Sites, described_by

_STUBS_PATH: Final = re.compile(r"-stubs(/|$)|/typeshed/(stubs|third_party)/")
_INSIDE_A_SITE: Final = re.compile(r"(.*/(?:site|dist)-packages)/(?!mypy/typeshed/).*")


class _Owners(NamedTuple):
    """The packages that list the third-party modules."""

    by_module: dict[int, Distribution]
    """The package of each module, by module id."""
    sites: dict[Path, bool]
    """The folders that the packages are installed in, each with whether all that mypy read there is unchanged."""


def find_packages(draft: Draft, modules: Sequence[StoredModule]) -> tuple[Packages, list[Problem]]:
    """Finds a snapshot's packages.

    Also gives the warnings on the project files beside a cache; a scan has already given its own.
    """
    owners = _find_owners(modules)
    project = draft.workspace.packages if draft.workspace else _packages_beside_cache(draft, owners)
    found = _SnapshotPackages(project, owners, modules, draft.unfound)
    needs = project.needs or Needs(HOST_PYTHON)
    faults: dict[str, list[str]] = {file: [] for file in sorted(map(storable, {*needs.files, *needs.consulted}))}
    for problem in needs.problems:
        if problem.code == UNREADABLE:
            faults.setdefault(problem.path, []).append(problem.reason)
    packages = Packages(
        found.distributions,
        found.libraries,
        found.dependencies(),
        has_declarations=project.needs is not None,
        fetched=project.fetched,
        declared_in=faults,
    )
    return packages, [] if draft.workspace else needs.problems


def _packages_beside_cache(draft: Draft, owners: _Owners) -> ProjectPackages:
    """Reads a project's packages from the files and the environments beside its cache.

    An environment that has changed since mypy ran says nothing of the packages that mypy did not read.
    """
    needs = None
    own = [selected for selected in draft.modules if selected.origin == FIRST_PARTY]
    if draft.root and any(is_regular(selected.file) for selected in own):
        files = [path for selected in own if not (path := Path(selected.path)).is_absolute() and ".." not in path.parts]
        needs = ProjectTree(draft.root, files).needs(draft.python_version or HOST_PYTHON)
        needs = needs.without_locks() if owners.sites else needs
    packages = Sites(site for site, is_unchanged in owners.sites.items() if is_unchanged).all()
    return ProjectPackages(needs, {package.name: HeldPackage(package, "environment") for package in packages})


class _SnapshotPackages:
    """Works out which packages one snapshot has, and which library each third-party module belongs to."""

    def __init__(
        self, project: ProjectPackages, owners: _Owners, modules: Sequence[StoredModule], unfound: Sequence[str]
    ) -> None:
        self._needs = project.needs or Needs(HOST_PYTHON)
        self._modules = modules
        self._held, self._lent = dict(project.held), dict[str, Package]()
        sites = Sites(owners.sites)
        third_party = [stored for stored in modules if stored.selected.origin == THIRD_PARTY]
        lenders = tuple(f"{site}/" for site in project.lenders)
        self._owners = {it.module_id: owner for it in third_party if (owner := owners.by_module.get(it.module_id))}
        for stored in third_party:
            owner = self._owners.get(stored.module_id)
            if owner and owner.name not in self._held and owner.name not in self._lent:
                package = sites.get(owner.name) or Package(*owner)
                if str(stored.selected.file).startswith(lenders):
                    self._lent[owner.name] = package
                else:
                    self._held[owner.name] = HeldPackage(package, "environment")
        self._packages = self._lent | {name: held.package for name, held in self._held.items()}
        self.distributions: dict[int, Distribution] = {
            module_id: owner for module_id, owner in self._owners.items() if owner.name in self._held and owner.version
        }
        """The package that each module came from. This and `libraries` are keyed by module id."""
        self.libraries = {it.module_id: library for it in third_party if (library := self._library_of(it))}
        self._unfound = set(unfound)

    def _library_of(self, stored: StoredModule) -> Library | None:
        owner = self._owners.get(stored.module_id)
        name = owner.name if owner else None
        if _STUBS_PATH.search(stored.selected.path):
            name = self._library_of_stub(stored.name, name)
        if name is None:
            return None
        is_lent = name not in self._held and (name in self._lent or (owner is not None and owner.name in self._lent))
        return Library(name, None if is_lent else self._version(name), is_lent)

    def _library_of_stub(self, module: str, stubs: str | None) -> str | None:
        """Names the library that a stub describes. `stubs` is the stub's own package, or None if it came with mypy."""
        hinted = stubs and described_by(stubs)
        holders = [
            it.name for it in self._by_top_level.get(top_package(module), ()) if is_within_any(module, it.modules)
        ]
        if holders:
            return next((name for name in (hinted, stubs) if name in holders), holders[0])
        # A package of stubs for several libraries is named after none of them.
        is_for_one = stubs and (stubs.startswith("types-") or len(self._packages[stubs].stubs_for) <= 1)
        return (hinted if is_for_one else None) or (stubs and normalized(top_package(module)))

    @cached_property
    def _by_top_level(self) -> dict[str, list[Package]]:
        found = defaultdict(list)
        for package in self._packages.values():
            for top in {top_package(module) for module in package.modules}:
                found[top].append(package)
        return found

    @cached_property
    def _needs_by_name(self) -> dict[str, list[Need]]:
        found = defaultdict(list)
        for need in self._needs.found:
            found[need.name].append(need)
        return found

    def _version(self, name: str) -> str | None:
        if name in self._held:
            return self._held[name].package.version or None
        asked = self._needs_by_name.get(name, [])
        deciding = [need for need in asked if not need.is_auxiliary] or asked
        return next((str(need.pin) for need in deciding if need.pin), None)

    def dependencies(self) -> list[Dependency]:
        """Gives the rows of `dependencies`, in the order of their names."""
        imports = _Imports(self._modules, self._unfound)
        imported = self._imported(imports)
        names = {need.name for need in self._needs.found if need.role is not Role.CONSTRAINT} | self._held.keys()
        unexplained = imports.missing_except(self._packages.values())
        guessed = {
            name: [module for module in unexplained if _name_suggests(name, module)]
            for name in names | {need.name for need in self._needs.inapplicable}
        }
        imported |= {name for name, fitting in guessed.items() if fitting}
        is_doubtful = not imports.are_known or bool(unexplained.difference(*guessed.values()))
        describing = {name: libraries for name in sorted(self._held) if (libraries := self._stubbed_libraries(name))}
        stubs = {library: name for name in reversed(describing) for library in describing[name]}
        imported |= {name for name, libraries in describing.items() if libraries & imported}
        graph = PackageGraph({name: held.package for name, held in self._held.items()}, self._needs.python)
        required = graph.reached_from((n.name, n.extras) for n in self._needs.declared if not _is_optional(n))
        optional = graph.reached_from((n.name, n.extras) for n in self._needs.declared) - required
        graph.reached_from((name, frozenset()) for name in self._held.keys() - required - optional)
        added = (name for name, held in self._held.items() if held.source == "added")
        optional |= {name for name in added if name in describing and describing[name] <= optional}
        rows = []
        for name in sorted((names | imported) - self._needs.own):
            package, stub = self._packages.get(name), stubs.get(name)
            declared = [
                need for need in self._needs_by_name.get(name, ()) if need.role in (Role.DECLARED, Role.COVERED)
            ]
            # What is declared for another platform or Python only explains an import.
            elsewhere = [need for need in self._needs.inapplicable if need.name == name and name in imported]
            requirement = next((need.text for need in (*sorted(declared, key=_is_optional), *elsewhere)), None)
            is_stubs = name in describing if package else name.startswith("types-") or name.endswith("-stubs")
            is_unknown = not imports.are_known if package else is_doubtful
            tops = set(map(top_package, (*(package.modules if package else ()), *guessed.get(name, ()))))
            rows.append(
                Dependency(
                    name,
                    self._version(name),
                    requirement=requirement,
                    is_direct=requirement is not None,
                    is_imported=True if name in imported else None if is_unknown else False,
                    source=self._held[name].source if name in self._held else None,
                    types="stubs" if stub or is_stubs else "inline" if package and package.is_typed else "none",
                    stubs_name=stub,
                    stubs_version=stub and self._version(stub),
                    is_optional=name in optional or (bool(elsewhere) and name not in required),
                    needed_by=" ".join(sorted(graph.needed_by[name])) or None,
                    import_names=storable(" ".join(sorted(tops))) or None,
                    requires=storable("\n".join(sorted(graph.requires[name]))) or None,
                    requires_python=storable(package.required_python if name in self._held and package else "") or None,
                )
            )
        return rows

    def _imported(self, imports: "_Imports") -> set[str]:
        """The packages that have a module that the project imports, or a stub for one."""
        reached = [stored.module_id for stored in imports.found if stored.selected.path.endswith(PYTHON_SUFFIXES)]
        names = {self.libraries[module_id].name for module_id in reached if module_id in self.libraries}
        # A compiled module has no file for mypy, and an `.egg-info` lists no files.
        others = imports.missing | {it.name for it in imports.found if it.module_id not in self.libraries}
        for module in others:
            names.update(
                it.name for it in self._by_top_level.get(top_package(module), ()) if is_within_any(module, it.modules)
            )
        return names

    def _stubbed_libraries(self, name: str) -> set[str]:
        """Names the libraries that a package has stubs for, other than itself."""
        libraries = (self._library_of_stub(module, name) for module in self._packages[name].stubs_for)
        return {library for library in libraries if library and library != name}


class _Imports:
    """What a snapshot's first-party modules import from elsewhere."""

    def __init__(self, modules: Sequence[StoredModule], unfound: Iterable[str]) -> None:
        own = [stored for stored in modules if stored.selected.origin == FIRST_PARTY]
        known = [stored.selected.imports for stored in own]
        # Plain mypy reads a stub in the place of the source beside it.
        unwalked = (it.selected for it in own if it.selected.walked_imports is None)
        stubs = (selected.file for selected in unwalked if selected.path.endswith(".pyi"))
        self.are_known = (
            bool(own) and None not in known and not any(is_regular(file.with_suffix(".py")) for file in stubs)
        )
        imports = [item for rows in known for item in rows or ()]
        names = {item.imported for item in imports}
        self.found = [stored for stored in modules if stored.selected.origin == THIRD_PARTY and stored.name in names]
        files = {
            it.name
            for it in modules
            if it.selected.origin != THIRD_PARTY and it.selected.path.endswith(PYTHON_SUFFIXES)
        }
        suppressed = {item.imported for item in imports if item.is_suppressed}
        self.missing = {name for name in suppressed.union(unfound) if top_package(name) not in files}

    def missing_except(self, packages: Iterable[Package]) -> set[str]:
        """The missing modules that none of the packages has."""
        roots = [module for package in packages for module in package.modules]
        return {name for name in self.missing if not is_within_any(name, roots)}


def _name_suggests(package: str, module: str) -> bool:
    """Whether a package's name suggests the module: `flask-mail` and `flask_mail`, or `pyyaml` and `yaml`."""
    plain = re.sub(r"^(python-|py-?|django-(?=.))|-(binary|python|py)$", "", package)
    return not {package, plain}.isdisjoint(normalized(name) for name in with_parents(module))


def _is_optional(need: Need) -> bool:
    return need.group is not None or need.is_auxiliary


def _find_owners(modules: Sequence[StoredModule]) -> _Owners:
    """Finds the installed package that each third-party module came from."""
    by_site: dict[str, dict[str, StoredModule]] = defaultdict(dict)
    for stored in modules:
        if stored.selected.origin == THIRD_PARTY and not stored.selected.editable:
            path = stored.selected.file.as_posix()
            # A `.pth` file can make a folder within the site a root.
            root = import_root(stored.name, path)
            site = inside[1] if (inside := _INSIDE_A_SITE.fullmatch(root)) else root
            by_site[site][path[len(site) + 1 :]] = stored
    found = _Owners({stored.module_id: stored.selected.editable for stored in modules if stored.selected.editable}, {})
    for site, members in by_site.items():
        folders = {path for path in members if not path.endswith(PYTHON_SUFFIXES)}
        owners = distributions.owners(Path(site), members.keys() - folders, folders)
        # The environment may have been upgraded since mypy ran. A folder has no hash, so it goes by the files in it.
        files = {path: owner for path, owner in owners.items() if path not in folders and _is_unchanged(members[path])}
        confirmed = set(files.values())
        kept = files | {path: owners[path] for path in folders if owners.get(path) in confirmed}
        found.by_module.update({members[path].module_id: owner for path, owner in kept.items()})
        if owners:
            found.sites[Path(site)] = len(files) == len(owners.keys() - folders)
    return found


def _is_unchanged(stored: StoredModule) -> bool:
    meta, file = stored.selected.entry.meta, stored.selected.file
    return bool(meta and meta.is_untouched(file)) or is_what_mypy_read(stored, read_regular(file))
