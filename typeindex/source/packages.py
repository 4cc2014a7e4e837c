"""The packages that a project has: what each can be imported as, and which describe another with stubs."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final, Literal, NamedTuple

from typeindex.source import distributions
from typeindex.source.declared.needs import Needs
from typeindex.source.files import is_regular, names_in

Source = Literal["lock", "resolved", "environment", "checkout", "added"]

MODULE_SUFFIXES: Final = (".py", ".pyi", ".so", ".pyd")


class Package(NamedTuple):
    """An installed or unpacked package."""

    name: str
    version: str
    modules: Sequence[str] = ()
    """Its outermost modules, such as `yaml` or `google.protobuf`."""
    stubs_for: Sequence[str] = ()
    """The outermost modules that its `-stubs` folders describe."""
    is_typed: bool = False
    """It ships `py.typed`."""
    requirements: Sequence[str] = ()
    required_python: str = ""
    """The Python versions that it runs on, such as `>=3.9`. Empty if it does not say."""


class HeldPackage(NamedTuple):
    """A package that a project has."""

    package: Package
    source: Source


class Fetched(NamedTuple):
    """What the indexes said of a project's packages, by which a later stage tells a loss from a choice."""

    unlisted: list[str]
    """The packages that it needs and of which no index has any release."""
    unmet: dict[str, str]
    """The packages that were sought and could not be had, each with the reason.

    One that is given by URL is not sought.
    """
    newest: dict[str, str]
    """The newest version that is listed, of each package that was chosen among the releases of all indexes."""


@dataclass(frozen=True)
class ProjectPackages:
    """What a project declares, and what it has."""

    needs: Needs | None = None
    """What it declares. None if its files are not at hand."""
    held: Mapping[str, HeldPackage] = field(default_factory=dict)
    """The packages that it has, by name."""
    lenders: tuple[Path, ...] = ()
    """Site folders that are not the project's. A package in them that is not `held` only lends its types."""
    fetched: Fetched | None = None
    """What the indexes said.

    None unless typeindex chose the versions that the project leaves open. It may choose others tomorrow.
    """


class Sites:
    """The packages in some site folders. Each is read when it is first asked for, from the first folder that has it."""

    def __init__(self, folders: Iterable[Path]) -> None:
        self._infos: dict[str, Path] = {}
        for folder in folders:
            for name in (name for name in names_in(folder) if name.endswith((".dist-info", ".egg-info"))):
                stem = re.split(r"-(?=\d)", name.rpartition(".")[0])[0]
                self._infos.setdefault(distributions.normalized(stem), folder / name)
        self._read: dict[str, Package | None] = {}

    def get(self, name: str) -> Package | None:
        if name not in self._read:
            self._read[name] = read_package(self._infos[name]) if name in self._infos else None
        return self._read[name]

    def all(self) -> list[Package]:
        return list(filter(None, map(self.get, self._infos)))


def read_package(info: Path) -> Package | None:
    """Reads a package from its `.dist-info` or `.egg-info` folder."""
    if (found := distributions.describe(info)) is None:
        return None
    files = list(distributions.recorded_files(info))
    if not files:
        names = distributions.top_level_names(info)
        files = [f"{name}/__init__.py" for name in names]
        files += [f"{name}/py.typed" for name in names if is_regular(info.parent / name / "py.typed")]
    requirements, required_python = distributions.needs_of(info)
    return package_of(*found, files, requirements)._replace(required_python=required_python)


def package_of(name: str, version: str, files: Sequence[str], requirements: Sequence[str]) -> Package:
    """Describes the package that installs `files`, which are named from the site folder."""
    roots = _outermost([file for file in files if file.endswith(MODULE_SUFFIXES)])
    modules = sorted(root for root in roots if "-" not in root)
    stubs_for = sorted(root.replace("-stubs", "") for root in roots if "-" in root)
    is_typed = any(file.endswith("/py.typed") and "-stubs/" not in file for file in files)
    return Package(name, version, tuple(modules), tuple(stubs_for), is_typed, tuple(requirements))


def _outermost(files: Sequence[str]) -> set[str]:
    """The outermost modules and packages that the files make up.

    A folder without an `__init__` is a namespace, which other packages may share, and so is not one of them.
    """
    packages = {file.rpartition("/")[0] for file in files if "/__init__." in file}
    roots = set()
    for file in files:
        if (top := file.partition("/")[0]) in packages:
            roots.add(top)
            continue
        *folders, last = file.split("/")
        prefixes = ("/".join(folders[: end + 1]) for end in range(len(folders)))
        roots.add(next((p for p in prefixes if p in packages), "/".join([*folders, last.partition(".")[0]])))
    importable = (root for root in roots if all(p.removesuffix("-stubs").isidentifier() for p in root.split("/")))
    return {root.replace("/", ".") for root in importable if not root.startswith("__editable__")}


def needs_of_package(package: Package, python: str, extras: Collection[str] = ()) -> Needs:
    """What a package's metadata declares, with the `extras` as groups. Other extras are left out."""
    needs, source = Needs(python, own={package.name}), f"{package.name} {package.version}"
    for text in package.requirements:
        for group in (None, *sorted(extras)):
            if needs.add(text, source, group=group, for_extras=[group] if group else ()):
                break
    needs.found = [need for need in needs.found if need.name != package.name]
    return needs


def described_by(stubs: str) -> str | None:
    """The library that a stubs package's name points to, as `types-requests` and `django-stubs` do."""
    library = re.sub(r"^types-|-(stubs|types)$", "", stubs)
    return library if library != stubs else None
