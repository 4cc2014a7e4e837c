"""Source folders that serve as dependencies: the other projects of a batch, and folders that a requirement names."""

import re
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Final

from typeindex.model.paths import with_parents
from typeindex.scan.layout import find_layout, is_test
from typeindex.scan.layout.roots import AUXILIARY_NAMES
from typeindex.source.declared.needs import Need, Needs
from typeindex.source.declared.project_files import ProjectFiles
from typeindex.source.declared.projects import package_needs
from typeindex.source.declared.reader import ProjectReader
from typeindex.source.distributions import normalized
from typeindex.source.files import is_regular, read_regular

_VERSION: Final = re.compile(rb"""(?m)^(?:__version__|VERSION|version)(?:\s*:\s*str)?\s*=\s*["'](\d[\w.!+-]*)["']""")
_VERSION_FILES: Final = ("__init__.py", "_version.py", "version.py", "__version__.py", "__about__.py")


class Checkout:
    """A project's folder, as a dependency of another project."""

    def __init__(self, name: str, folder: Path, python: str) -> None:
        self.name, self.folder, self._python = name, folder, python
        self._project = ProjectFiles(folder, ProjectReader())

    @cached_property
    def needs(self) -> Needs:
        return package_needs(self._project, self._python)

    @cached_property
    def files(self) -> dict[str, Path]:
        return importable_files(self._project, self.name)

    @cached_property
    def version(self) -> str:
        """The checkout's version. Empty if neither its project files nor its modules spell it out."""
        if self._project.version:
            return self._project.version
        near = (
            file for path, file in self.files.items() if "/" not in path or path.partition("/")[2] in _VERSION_FILES
        )
        found = (_VERSION.search(read_regular(file) or b"") for file in near)
        return next((match[1].decode() for match in found if match), "")

    def needs_for(self, extra: str | None) -> list[Need]:
        """What it always needs, or what one of its extras adds."""
        return [need for need in self.needs.declared if need.group == extra]

    @property
    def state(self) -> str:
        """A text that changes whenever the checkout could lead to other versions of its dependencies."""
        return ascii([self.version, [(need.text, need.group) for need in self.needs.declared], self.needs.places])


def importable_files(project: ProjectFiles, name: str, top_levels: Collection[str] = ()) -> dict[str, Path]:
    """The files that installing the project `name` would bring, by their paths in a site folder.

    `top_levels` are the modules and packages that its build is known to install.
    """
    layout = find_layout(project.folder, reader=project.reader)
    nested = [folder for folder in layout.projects if layout.top / folder != project.folder]
    packages = {module for file, module in layout.files.items() if file.stem == "__init__"}
    files, loose = {}, {}
    for file, module in layout.files.items():
        top = module.partition(".")[0]
        is_package = file.stem == "__init__"
        path = module.replace(".", "/") + (f"/{file.name}" if is_package else file.suffix)
        path = path.replace(top, f"{top}-stubs", 1) if f"{top}-stubs" in file.parts else path
        if top_levels:
            is_installed = top in top_levels or f"{top}-stubs" in top_levels
        else:
            is_aside = top in AUXILIARY_NAMES or is_test(layout, file, module) or any(map(file.is_relative_to, nested))
            # A folder of loose files is a namespace package only if it has packages in it, or the project's name.
            is_stray = "/" in path and packages.isdisjoint(with_parents(module)) and normalized(top) not in name
            is_installed = not (is_aside or is_stray)
            if is_installed and "/" not in path and normalized(top) != name:
                loose[path] = layout.top / file
                continue
        if is_installed:
            files[path] = layout.top / file
            if is_package and is_regular(marker := (layout.top / file).with_name("py.typed")):
                files[f"{path.rpartition('/')[0]}/py.typed"] = marker
    # Beside a package, a single module is mostly a script for the developers.
    return files or loose
