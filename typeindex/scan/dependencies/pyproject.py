"""The dependencies that `pyproject.toml`, `setup.cfg` and `setup.py` declare, with all extras and groups."""

import configparser
import re
from pathlib import Path

from typeindex.errors import InputError
from typeindex.scan.dependencies import poetry
from typeindex.scan.dependencies.documents import (
    Table,
    read_document,
    read_toml,
    relative_name,
    strings,
    table,
    tables,
)
from typeindex.scan.dependencies.needs import Needs
from typeindex.scan.setup_script import SetupScript
from typeindex.source.distributions import normalized
from typeindex.source.files import is_regular


class ProjectFiles:
    """The files that describe the project in one folder. Any may be missing."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._faults: dict[str, str] = {}
        self._toml: Table = {}
        self._setup = configparser.ConfigParser(interpolation=None, strict=False)
        try:
            if is_regular(folder / "pyproject.toml"):
                self._toml = read_toml(folder / "pyproject.toml")
        except InputError as error:
            self._faults["pyproject.toml"] = str(error).removesuffix(".")
        try:
            if is_regular(folder / "setup.cfg"):
                self._setup.read_string(read_document(folder / "setup.cfg"))
        except (InputError, configparser.Error):
            self._faults["setup.cfg"] = "setup.cfg: it is not a valid configuration file"
        self._script = SetupScript.of_file(folder / "setup.py")
        self._project = table(self._toml, "project")
        self._poetry = table(self._toml, "tool", "poetry")

    def name(self) -> str | None:
        names = [
            self._project.get("name"),
            self._poetry.get("name"),
            self._setup.get("metadata", "name", fallback=None),
        ]
        return next(map(normalized, strings(names) + self._script.strings("name")), None)

    def required_python(self) -> str | None:
        ranges = strings(self._project.get("requires-python"))
        ranges += [poetry.alternatives(text)[0] for text in strings(table(self._poetry, "dependencies").get("python"))]
        ranges += strings(self._setup.get("options", "python_requires", fallback=None))
        return next(iter(ranges + self._script.strings("python_requires")), None)

    def read(self, needs: Needs, top: Path) -> list[Path]:
        """Adds to `needs`, and returns the files that declare dependencies, even an empty list of them."""
        for name, fault in self._faults.items():
            needs.warn(relative_name(self.folder / name, top), "dependency_unreadable", fault)
        toml = self.folder / "pyproject.toml"
        listed = {
            toml: self._standard_requirements(),
            self.folder / "setup.cfg": self._setup_requirements(),
            self.folder / "setup.py": self._script_requirements(),
        }
        for file, requirements in listed.items():
            for requirement in requirements:
                needs.add(requirement, relative_name(file, top))
        self._read_poetry(needs, relative_name(toml, top))
        self._read_uv_sources(needs, relative_name(toml, top))
        is_project = self._project or self._poetry
        return [file for file, requirements in listed.items() if requirements or (file == toml and is_project)]

    def _standard_requirements(self) -> list[str]:
        groups = [
            self._project.get("dependencies"),
            *table(self._project, "optional-dependencies").values(),
            *table(self._toml, "dependency-groups").values(),
            table(self._toml, "tool", "uv").get("dev-dependencies"),
            *table(self._toml, "tool", "pdm", "dev-dependencies").values(),
        ]
        return [text for group in groups for text in strings(group) if not text.startswith("-e")]

    def _setup_requirements(self) -> list[str]:
        values = [self._setup.get("options", key, fallback="") for key in ("install_requires", "tests_require")]
        if self._setup.has_section("options.extras_require"):
            values += self._setup["options.extras_require"].values()
        # As for setuptools, a value of one line is a list with semicolons.
        lines = _lines([value if "\n" in value else value.replace(";", "\n") for value in values])
        return [line for line in lines if not line.startswith(("file:", "%("))]

    def _script_requirements(self) -> list[str]:
        arguments = ("install_requires", "extras_require", "tests_require")
        return _lines([text for argument in arguments for text in self._script.strings(argument)])

    def _read_poetry(self, needs: Needs, source: str) -> None:
        groups = [table(self._poetry, "dependencies"), table(self._poetry, "dev-dependencies")]
        groups += [table(group, "dependencies") for group in table(self._poetry, "group").values()]
        for name, value in (item for group in groups for item in group.items() if item[0] != "python"):
            for choice in tables(value) or [{"version": value}]:
                if not poetry.applies(choice, needs.python):
                    continue
                if "path" in choice:
                    needs.local.add(normalized(name))
                elif choice.keys() & {"git", "url"}:
                    needs.by_url[normalized(name)] = source
                else:
                    specifier = poetry.alternatives(str(choice.get("version", "*")))[-1]
                    needs.add(f"{name}[{','.join(strings(choice.get('extras')))}]{specifier}", source)

    def _read_uv_sources(self, needs: Needs, source: str) -> None:
        for name, value in table(self._toml, "tool", "uv", "sources").items():
            keys = {key for choice in tables(value) for key in choice}
            if keys & {"workspace", "path"}:
                needs.local.add(normalized(name))
            elif keys & {"git", "url"}:
                needs.by_url[normalized(name)] = source


def _lines(texts: list[str]) -> list[str]:
    cleaned = [re.sub(r"(^|\s)#.*", "", line).strip() for text in texts for line in text.splitlines()]
    return [line for line in cleaned if line]
