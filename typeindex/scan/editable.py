"""The packages that an environment holds by reference. Their `.pth` files and import hooks are read, never run."""

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple
from urllib.parse import unquote, urlsplit

import orjson

from typeindex.source import distributions
from typeindex.source.bindings import PARSE_ERRORS
from typeindex.source.distributions import Distribution
from typeindex.source.files import is_folder, is_regular, read_regular

_HOOK: Final = re.compile(r"(__editable__\w*_finder|_editable_impl_\w+|_\w+)\.py")


class SiteLink(NamedTuple):
    """Modules that a site folder refers to."""

    target: Path
    """The folder or the file that holds them."""
    root: Path | None
    """The folder to search for them. None if they are imported by another name than their folder's."""
    distribution: Distribution | None
    """The package that they belong to. None unless it is an editable install."""


def links_of(site: Path) -> list[SiteLink]:
    links = [link for info in distributions.info_folders(site) for link in _editable_links(site, info)]
    known = {link.target for link in links}
    for file in sorted(site.glob("*.pth")):
        for folder in named_folders(file):
            if folder not in known:
                links.append(SiteLink(folder, folder, None if folder.is_relative_to(site) else _owner(file, folder)))
    return links


def named_folders(path_file: Path) -> list[Path]:
    """The folders that a `.pth` file adds to the search path. Its `import` lines are code, and are skipped."""
    lines = (read_regular(path_file) or b"").decode("utf-8-sig", errors="replace").splitlines()
    named = [path_file.parent / line.strip() for line in lines if not re.match(r"#|import[ \t]|\s*$", line)]
    return [folder.resolve() for folder in named if is_folder(folder)]


def _owner(path_file: Path, folder: Path) -> Distribution | None:
    """The package that wrote a `.pth` file, for installers that write no `direct_url.json`, as `setup.py develop`."""
    infos = distributions.info_folders(path_file.parent)
    owners = [info for info in infos if path_file.name in distributions.recorded_files(info)]
    owners = owners or list(folder.glob("*.egg-info"))
    return distributions.describe(owners[0]) if len(owners) == 1 else None


def _editable_links(site: Path, info: Path) -> list[SiteLink]:
    project = _editable_project(info)
    if project is None:
        return []
    distribution = distributions.describe(info)
    links = []
    for name in distributions.recorded_files(info):
        if name.endswith(".pth"):
            links += [SiteLink(folder, folder, distribution) for folder in named_folders(site / name)]
        elif _HOOK.fullmatch(name):
            for module, path in _hooked_modules(site / name):
                links += _hooked_link(module, site / path, distribution)
    if links or not is_folder(project):
        return links
    # The hook is of an unknown kind, so the usual layouts decide.
    root = (project / "src" if is_folder(project / "src") else project).resolve()
    return [SiteLink(root, root, distribution)]


def _editable_project(info: Path) -> Path | None:
    try:
        match orjson.loads(read_regular(info / "direct_url.json") or b"{}"):
            case {"url": str(url), "dir_info": {"editable": True}} if url.startswith("file:"):
                return Path(unquote(urlsplit(url).path))
    except ValueError:
        pass
    return None


def _hooked_modules(hook: Path) -> Iterator[tuple[str, str]]:
    """Each module with its path, from setuptools' `MAPPING` or the `map_module` calls that Hatch and PDM write."""
    try:
        tree = ast.parse(read_regular(hook) or b"")
    except PARSE_ERRORS:
        return
    for statement in tree.body:
        match statement:
            case (
                ast.Assign(targets=[ast.Name("MAPPING")], value=ast.Dict(keys, values))
                | ast.AnnAssign(target=ast.Name("MAPPING"), value=ast.Dict(keys, values))
            ):
                pairs = list(zip(keys, values, strict=True))
            case ast.Expr(ast.Call(ast.Attribute(attr="map_module"), [key, value])):
                pairs = [(key, value)]
            case _:
                continue
        for pair in pairs:
            match pair:
                case ast.Constant(str(module)), ast.Constant(str(path)):
                    yield module, path


def _hooked_link(module: str, path: Path, distribution: Distribution | None) -> list[SiteLink]:
    if path.name == "__init__.py":
        path = path.parent
    if not is_folder(path):
        path = path.parent / f"{path.name.removesuffix('.py')}.py"
        if not is_regular(path):
            return []
    path, parts = path.resolve(), module.split(".")
    is_named_alike = path.as_posix().removesuffix(".py").split("/")[-len(parts) :] == parts
    return [SiteLink(path, path.parents[len(parts) - 1] if is_named_alike else None, distribution)]
