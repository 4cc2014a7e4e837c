"""The dependencies that the files of one project declare, with all extras and groups."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Final, TypeVar

from typeindex.source.declared import poetry
from typeindex.source.declared.documents import (
    PROJECT_FILES,
    Table,
    UnreadableError,
    line_of,
    parse_ini,
    parse_setup_script,
    parse_toml,
    relative_name,
    strings,
    table,
    tables,
)
from typeindex.source.declared.needs import Needs, place_in, private_index
from typeindex.source.declared.reader import ProjectReader
from typeindex.source.declared.requirements import RequirementsReader, group_of
from typeindex.source.declared.uv_settings import UvSettings
from typeindex.source.distributions import normalized
from typeindex.source.files import is_regular, names_in
from typeindex.source.setup_script import SetupScript

_DECLARING_FILES: Final = (*PROJECT_FILES, "hatch.toml", "uv.toml")
_NOT_PACKAGES: Final = ("source", "requires", "scripts", "pipenv")
"""The tables of a Pipfile that list no packages. The others are its categories."""
_NAME: Final = re.compile(r"""\[(?:project|tool\.poetry|metadata)\].*(?:\n(?!\[).*)*?\nname *= *["']?(\w[\w.-]*)""")
_LISTS_REQUIREMENTS: Final = re.compile(r"[\w./-]*(req|dep)[\w./-]*\.(txt|in|pip)", re.IGNORECASE)

_Parsed = TypeVar("_Parsed")
_Groups = Iterator[tuple[str | None, list[str]]]
"""Requirements or files, by the extra or group that they are for."""


class ProjectFiles:
    """The files that describe the project in one folder. Any may be missing."""

    def __init__(self, folder: Path, reader: ProjectReader) -> None:
        self.folder, self.reader = folder, reader
        self.names = names_in(folder)
        """The names of all files and folders in it."""
        self._texts: dict[str, str] = {}
        self._faults: dict[str, UnreadableError] = {}
        self.pyproject = self._table("pyproject.toml", parse_toml)
        self._setup = self._table("setup.cfg", parse_ini)
        self._pipfile = self._table("Pipfile", parse_toml)
        self._project = table(self.pyproject, "project")
        self._tool = table(self.pyproject, "tool")
        self._poetry = table(self._tool, "poetry")

    def _parsed(self, name: str, parse: Callable[[str], _Parsed]) -> _Parsed | None:
        """Parses one of the folder's files. None if it is missing, or has a fault, which is noted for a warning."""
        if name not in self.names:
            return None
        try:
            self._texts[name] = self.reader.text(self.folder / name)
            return self.reader.parsed(self._texts[name], parse)
        except UnreadableError as error:
            self._faults[name] = error
            return None

    def _table(self, name: str, parse: Callable[[str], Table]) -> Table:
        return self._parsed(name, parse) or {}

    @cached_property
    def _script(self) -> SetupScript:
        return self._parsed("setup.py", parse_setup_script) or SetupScript(b"")

    def _field(self, key: str) -> str | None:
        sections = (self._project, self._poetry, table(self._setup, "metadata"))
        return next(iter(strings([section.get(key) for section in sections]) or self._script.strings(key)), None)

    @cached_property
    def name(self) -> str | None:
        name = self._field("name") or self._name_in_damaged_file()
        return name and normalized(name)

    @property
    def has_damaged_pyproject(self) -> bool:
        return "pyproject.toml" in self._faults

    def _name_in_damaged_file(self) -> str | None:
        """Without its name, the project would be fetched from an index for the others that require it."""
        texts = (self._texts.get(name, "") for name in ("pyproject.toml", "setup.cfg") if name in self._faults)
        return next((found[1] for text in texts if (found := _NAME.search(text))), None)

    @cached_property
    def version(self) -> str | None:
        """The version that the files spell out. None if the build works it out."""
        version = self._field("version")
        return version if version and re.fullmatch(r"v?\d[\w.!+-]*", version) else None

    def python_ranges(self) -> list[str]:
        """The ranges of Python versions that the project runs on, of which any will do. Empty if it does not say."""
        ranges = strings(self._project.get("requires-python"))
        for text in strings(table(self._poetry, "dependencies").get("python")):
            ranges = ranges or poetry.alternatives(text)
        ranges = ranges or strings(table(self._setup, "options").get("python_requires"))
        return ranges or self._script.strings("python_requires")[:1]

    def pinned_pythons(self) -> list[str]:
        """The versions that pyenv, uv or Pipenv would use, as they are written."""
        listed = self._parsed(".python-version", str.splitlines) or []
        return listed + strings(list(table(self._pipfile, "requires").values()))

    def mypy_pythons(self) -> list[str]:
        """`python_version`, from the first of mypy's configuration files that the folder has."""
        files = [self._table("mypy.ini", parse_ini), self._table(".mypy.ini", parse_ini), self._tool, self._setup]
        section = next((table(file, "mypy") for file in files if "mypy" in file), {})
        return [str(section["python_version"])] if "python_version" in section else []

    def read(self, requirements: RequirementsReader, workspace: UvSettings | None = None) -> None:
        """Adds what the files declare to `requirements.needs`, with the requirements files that they name."""
        needs, top = requirements.needs, requirements.top
        hatch = self._table("hatch.toml", parse_toml)
        sources = {name: relative_name(self.folder / name, top) for name in _DECLARING_FILES}
        self.uv.read(requirements, workspace)
        self._read_pdm_sources(needs, sources["pyproject.toml"])
        self._read_poetry(needs, sources["pyproject.toml"])
        self._read_pipfile(needs, sources["Pipfile"])
        listed = {
            "pyproject.toml": [*self._pyproject_groups(), *_hatch_environments(table(self._tool, "hatch"))],
            "hatch.toml": list(_hatch_environments(hatch)),
            "setup.cfg": list(self._setup_cfg_groups()),
            "setup.py": list(self._setup_py_groups()),
        }
        for name, groups in listed.items():
            for group, text in ((group, text) for group, texts in groups for text in texts):
                if text.startswith("file:") and name == "setup.cfg":
                    for file in text.removeprefix("file:").split(","):
                        requirements.read(self.folder / file.strip(), group)
                elif text.startswith("-e"):
                    requirements.read_line(text, sources[name], self.folder, group)
                else:
                    line = line_of(text, self._texts[name])
                    needs.add(text, sources[name], line=line, folder=self.folder, group=group)
            is_project = name == "pyproject.toml" and (self._project or self._poetry)
            needs.files += [sources[name]] if is_project or any(texts for _, texts in groups) else []
        for group, files in self._dynamic_files():
            for file in files:
                requirements.read(self.folder / file, group)
        self.note_files(needs, top, _DECLARING_FILES)

    def note_files(self, needs: Needs, top: Path, names: Iterable[str]) -> None:
        """Tells `needs` which of the named files were read, and which could not be."""
        for name in names:
            if name in self._faults:
                needs.note_unreadable(relative_name(self.folder / name, top), self._faults[name])
            elif name in self._texts:
                needs.consulted.add(relative_name(self.folder / name, top))

    def computed_at(self) -> tuple[str, int | None] | None:
        """The file and the line that leave the project's dependencies to code, if one does."""
        if line := self._script.computed_line("install_requires"):
            return "setup.py", line
        has_other_list = self._poetry or self._setup.get("options") or self._script.strings("install_requires")
        if "dependencies" in strings(self._project.get("dynamic")) and not has_other_list:
            return "pyproject.toml", line_of("dynamic", self._texts["pyproject.toml"])
        return None

    def _pyproject_groups(self) -> _Groups:
        flit = table(self._tool, "flit", "metadata")
        yield None, strings(self._project.get("dependencies")) + strings(flit.get("requires"))
        groups = [
            table(self._project, "optional-dependencies"),
            table(flit, "requires-extra"),
            table(self.pyproject, "dependency-groups"),
            {"dev": table(self._tool, "uv").get("dev-dependencies")},
            table(self._tool, "pdm", "dev-dependencies"),
        ]
        yield from ((normalized(name), strings(texts)) for group in groups for name, texts in group.items())

    def _setup_cfg_groups(self) -> _Groups:
        options = table(self._setup, "options")
        values = {None: options.get("install_requires", ""), "test": options.get("tests_require", "")}
        for group, value in (*values.items(), *table(self._setup, "options.extras_require").items()):
            # As for setuptools, a value of one line is a list with semicolons.
            lines = _lines([value if "\n" in value else value.replace(";", "\n")])
            yield group and normalized(group), [line for line in lines if not line.startswith("%(")]

    def _setup_py_groups(self) -> _Groups:
        yield None, _lines(self._script.strings("install_requires"))
        yield "test", _lines(self._script.strings("tests_require"))
        for key, texts in self._script.strings_by_key("extras_require").items():
            extra, _, marker = key.partition(":")
            yield normalized(extra) or None, [f"{line}; {marker}" if marker else line for line in _lines(texts)]

    def _dynamic_files(self) -> _Groups:
        """The requirements files that setuptools or a plugin of Hatch reads, or that `setup.py` names."""
        dynamic = table(self._tool, "setuptools", "dynamic")
        yield None, strings(table(dynamic, "dependencies").get("file"))
        for extra, value in table(dynamic, "optional-dependencies").items():
            yield normalized(extra), strings(table(value).get("file"))
        hook = table(self._tool, "hatch", "metadata", "hooks", "requirements_txt")
        yield None, strings(hook.get("files")) + strings(hook.get("filename"))
        yield from (
            (normalized(extra), strings(files)) for extra, files in table(hook, "optional-dependencies").items()
        )
        if self._script.computed_line("install_requires"):
            for text in filter(_LISTS_REQUIREMENTS.fullmatch, self._script.all_strings()):
                if not os.path.isabs(text) and is_regular(self.folder / text):  # noqa: PTH117
                    yield group_of(Path(text)), [text]

    @cached_property
    def uv(self) -> UvSettings:
        settings = table(self._tool, "uv") | self._table("uv.toml", parse_toml)
        name = "uv.toml" if "uv.toml" in self.names else "pyproject.toml"
        return UvSettings(settings, self.folder / name, self._texts.get(name, ""))

    @property
    def is_uv_workspace(self) -> bool:
        """Whether it is the root of a workspace, or may be one, if its `pyproject.toml` cannot be read."""
        if self.has_damaged_pyproject:
            return "workspace" in self._texts.get("pyproject.toml", "workspace")
        return "workspace" in table(self._tool, "uv")

    def has_member(self, project: "ProjectFiles") -> bool:
        """Whether a project is a member of this one's uv workspace, or may be, if the list cannot be read."""
        if not (self.is_uv_workspace and self.folder in project.folder.parents and "pyproject.toml" in project.names):
            return False
        return self.has_damaged_pyproject or self.uv.lists_member(project.folder.relative_to(self.folder))

    def _read_pdm_sources(self, needs: Needs, source: str) -> None:
        for index in tables(table(self._tool, "pdm").get("source")):
            url, included = str(index.get("url", index.get("name"))), strings(index.get("include_packages"))
            if private := private_index(url):
                needs.tied_patterns |= dict.fromkeys(map(normalized, included), private)
            if index.get("name") == "pypi":
                needs.default_index = private_index(url)
            elif not included:
                needs.add_extra_index(url, source)

    def _read_poetry(self, needs: Needs, source: str) -> None:
        indexes = tables(self._poetry.get("source"))
        urls = {str(index.get("name")): str(index["url"]) for index in indexes if "url" in index}
        has_public = any("url" not in index or not private_index(str(index["url"])) for index in indexes)
        for index in (index for index in indexes if "url" in index and index.get("priority") != "explicit"):
            is_primary = index.get("priority") in ("default", "primary") or index.get("default")
            if is_primary and not has_public and needs.default_index is None:
                needs.default_index = private_index(str(index["url"]))
            else:
                needs.add_extra_index(str(index["url"]), source)
        groups = [(None, table(self._poetry, "dependencies")), ("dev", table(self._poetry, "dev-dependencies"))]
        groups += [(name, table(group, "dependencies")) for name, group in table(self._poetry, "group").items()]
        for group, name, value in ((group, *item) for group, listed in groups for item in listed.items()):
            for choice in tables(value) or [{"version": value}] if name != "python" else []:
                constraint = str(choice.get("version", "*"))
                marker = "" if poetry.applies(choice, needs.python) else "; python_version < '0'"
                sides = poetry.alternatives(constraint)
                versions, one_of = (sides[0], []) if len(sides) == 1 else ("", sides)
                text = f"{name}[{','.join(strings(choice.get('extras')))}]{versions}{marker}"
                own_group = self._poetry_extra(name) if choice.get("optional") else group
                line = line_of(f"{name} =", self._texts["pyproject.toml"])
                written = name if constraint == "*" else f"{name} {constraint}"
                if needs.add(text, source, line=line, group=own_group, written=written, one_of=one_of):
                    self._tie(needs, name, choice, urls.get(str(choice.get("source"))))

    def _poetry_extra(self, name: str) -> str:
        extras = (extra for extra, names in table(self._poetry, "extras").items() if name in strings(names))
        return normalized(next(extras, "optional"))

    def _read_pipfile(self, needs: Needs, source: str) -> None:
        urls = {str(index.get("name")): str(index.get("url")) for index in tables(self._pipfile.get("source"))}
        if urls and not needs.found:
            needs.default_index = private_index(next(iter(urls.values())))
        for category in (name for name in self._pipfile if name not in _NOT_PACKAGES):
            for name, value in table(self._pipfile, category).items():
                choice = table(value) or {"version": value}
                line, group = line_of(name, self._texts["Pipfile"]), None if category == "packages" else category
                if needs.add(pipenv_requirement(name, choice), source, line=line, group=group):
                    self._tie(needs, name, choice, urls.get(str(choice.get("index"))))
        needs.files += [source] if self._pipfile else []

    def _tie(self, needs: Needs, name: str, choice: Table, index: str | None) -> None:
        if place := place_in(choice, self.folder):
            needs.places.setdefault(normalized(name), place)
        elif index:
            needs.tie(name, index)


def pipenv_requirement(name: str, entry: Table) -> str:
    """An entry of a Pipfile or its lock, in the standard's syntax."""
    extras, version = ",".join(strings(entry.get("extras"))), str(entry.get("version", "*")).strip()
    markers = strings(entry.get("markers"))
    markers += [f"{key} {entry[key]}" for key in ("sys_platform", "os_name", "platform_system") if key in entry]
    specifier = "" if version == "*" else f"=={version}" if version[:1].isdigit() else version
    requirement = f"{name}[{extras}]{specifier}" if extras else f"{name}{specifier}"
    return f"{requirement}; {' and '.join(f'({marker})' for marker in markers)}" if markers else requirement


def _hatch_environments(settings: Table) -> _Groups:
    for name, environment in table(settings, "envs").items():
        texts = [
            text for key in ("dependencies", "extra-dependencies") for text in strings(table(environment).get(key))
        ]
        # Hatch fills in fields such as `{matrix:version}` as it runs.
        yield f"hatch-{name}", [text for text in texts if "{" not in text.replace("{root:uri}", "")]


def _lines(texts: list[str]) -> list[str]:
    cleaned = [re.sub(r"(^|\s)#.*", "", line).strip() for text in texts for line in text.splitlines()]
    return [line for line in cleaned if line]
