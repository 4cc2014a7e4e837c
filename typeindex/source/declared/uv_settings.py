"""uv's settings of one project: its workspace's members, its indexes, and its packages' sources and constraints."""

from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from typeindex.source.declared.documents import Table, line_of, relative_name, strings, table, tables
from typeindex.source.declared.markers import can_hold
from typeindex.source.declared.needs import AtUrl, Role, place_in, private_index
from typeindex.source.declared.requirements import RequirementsReader
from typeindex.source.distributions import normalized


class UvSettings:
    """`[tool.uv]` and `uv.toml` as one table. `file` is the one that messages name, and `text` is its text."""

    def __init__(self, settings: Table, file: Path, text: str) -> None:
        self._settings, self._file, self._text = settings, file, text
        self._options = (settings, table(settings, "pip"))
        self._indexes: list[Table] = []
        for options in self._options:
            self._indexes += [index for index in tables(options.get("index")) if isinstance(index.get("url"), str)]
            self._indexes += [{"url": url, "default": True} for url in strings(options.get("index-url"))]
            self._indexes += [{"url": url} for url in strings(options.get("extra-index-url"))]

    def lists_member(self, folder: Path) -> bool:
        """Whether the workspace has a folder, which is given relative to its root."""
        workspace = table(self._settings, "workspace")
        is_listed, is_excluded = (
            any(_matches(folder, glob) for glob in strings(workspace.get(key))) for key in ("members", "exclude")
        )
        return is_listed and not is_excluded

    def read(self, requirements: RequirementsReader, workspace: "UvSettings | None" = None) -> None:
        """Adds the settings to `requirements.needs`. A source may name an index of the project's `workspace`."""
        needs, source = requirements.needs, relative_name(self._file, requirements.top)
        for options in self._options:
            for links in strings(options.get("find-links")):
                requirements.apply_option("--find-links", links, self._file, needs)
            if options.get("no-index"):
                requirements.apply_option("--no-index", "", self._file, needs)
        for index in self._indexes:
            if index.get("default"):  # Of several defaults, the first private one holds, as that is the safe guess.
                needs.default_index = needs.default_index or private_index(index["url"])
            elif not index.get("explicit"):
                needs.add_extra_index(index["url"], source)
        urls = {str(it.get("name")): it["url"] for it in (*(workspace._indexes if workspace else ()), *self._indexes)}
        for name, value in table(self._settings, "sources").items():
            for choice in (item for item in tables(value) if can_hold(str(item.get("marker", "")), needs.python)):
                if "index" in choice:
                    needs.tie(name, urls.get(str(choice["index"]), str(choice["index"])))
                else:
                    needs.places.setdefault(normalized(name), place_in(choice, self._file.parent) or AtUrl())
        for key in ("override-dependencies", "constraint-dependencies"):
            for text in strings(self._settings.get(key)):
                need = needs.add(text, source, line=line_of(text, self._text), role=Role.CONSTRAINT)
                if need and key.startswith("override"):
                    needs.overridden.add(need.name)


def _matches(folder: Path, glob: str) -> bool:
    """`**` stands for any number of folders, and any other part of the glob for one."""
    names = folder.parts
    matched = {0}  # How many of the names the parts so far may stand for.
    for part in PurePosixPath(glob).parts:
        if part == "**":
            matched = set(range(min(matched), len(names) + 1)) if matched else matched
        else:
            matched = {count + 1 for count in matched if count < len(names) and fnmatchcase(names[count], part)}
    return len(names) in matched
