"""The folders in which mypy seeks a project's dependencies, with new releases in the place of the old."""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from typeindex.model.paths import is_package, is_within_any, top_package
from typeindex.scan.messages import CheckRequest
from typeindex.scan.recipes import NewRelease
from typeindex.scan.target import Target
from typeindex.source.declared.markers import HOST_PYTHON
from typeindex.source.files import is_regular, names_in
from typeindex.source.packages import Package


class UpgradedSites:
    """Turns the request that checks a project as it is into the one that checks it after an upgrade."""

    def __init__(self, project: Target, check: CheckRequest, copies: Path) -> None:
        """The releases' own files are copied to `copies`, since their folders may hold much else."""
        self._environment, self._check, self._copies = project.environment, check, copies.resolve()
        self._own_sites = [site for site in map(Path, check.sites) if not project.owners.get(site)]
        self._further_sites: dict[Path, set[str]] = {}
        """The further folders, each with the entries that the project gets."""
        self._packages: list[Package] = []

    @property
    def roots(self) -> list[str]:
        return [module for package in self._packages for module in package.modules]

    def add(self, release: NewRelease, source: Target) -> None:
        own = {file: name for file, name in source.layout.files.items() if is_within_any(name, release.package.modules)}
        self._copy(source.layout.top, own)
        is_typed = any(
            is_regular(source.layout.top / file.with_name("py.typed")) for file in own if file.stem == "__init__"
        )
        held = source.environment.packages.held
        further = [held[name].package for name in release.required if name in held]
        self._packages += [release.package._replace(is_typed=is_typed), *further]
        # An application's snapshot has the library in its environment.
        taken = {top_package(m) for package in (*further, *([] if own else [release.package])) for m in package.modules}
        for site in source.environment.sites:
            if site not in self._own_sites and (entries := {n for n in names_in(site) if n.partition(".")[0] in taken}):
                self._further_sites.setdefault(site, set()).update(entries)

    def _copy(self, top: Path, files: Mapping[Path, str]) -> None:
        for file, module in files.items():
            depth = module.count(".") + 1 + is_package(file.name)
            copy = self._copies.joinpath(*(top / file).parts[-depth:])
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(top / file, copy)

    def check_request(self, python: str | None, deadline: float | None) -> CheckRequest:
        held = self._environment.packages.held
        old = [held[package.name].package for package in self._packages if package.name in held]
        paths = {module.replace(".", "/") for package in (*old, *self._packages) for module in package.modules}
        masked = {
            site / f"{path}{suffix}" for site in self._own_sites for path in paths for suffix in ("", ".py", ".pyi")
        }
        masked = {path for path in masked if path.exists()}
        masked |= {
            site / n for site, entries in self._further_sites.items() for n in names_in(site) if n not in entries
        }
        stub_sites, hidden_stubs = self._added_stubs(python or HOST_PYTHON, deadline)
        added = [self._copies, *self._further_sites, *stub_sites]
        return self._check._replace(
            sites=tuple(dict.fromkeys((str(self._copies), *self._check.sites, *map(str, added)))),
            owners={**dict.fromkeys(map(str, added), False), **self._check.owners},
            bounds=(*((str(site), None) for site in added), *self._check.bounds),
            masked=self._check.masked | set(map(str, masked | hidden_stubs)),
            python=python,
            unshared=(f"{self._copies}/",),
        )

    def _added_stubs(self, python: str, deadline: float | None) -> tuple[Sequence[Path], set[Path]]:
        """The sites of the stubs that a scan would add for the new versions, and the entries that are to be hidden."""
        old = [(package, path) for package in self._packages for path in self._added_stubs_of(package)]
        if not old:
            return (), set()
        from typeindex.scan.dependencies.run import added_stubs_for  # It is slow to import.

        new = added_stubs_for({package for package, _ in old}, python, deadline)
        return new.sites, {path for _, path in old if path.parent not in new.sites} | new.masked

    def _added_stubs_of(self, package: Package) -> list[Path]:
        names = {f"{top_package(module)}-stubs" for module in package.modules}
        return [site / name for site in self._environment.added_sites for name in names.intersection(names_in(site))]
