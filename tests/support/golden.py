"""The zoo's rows as lines of text, and the explained differences between releases of mypy."""

import re
import tarfile
import tomllib

from support import ROOT

DATA = ROOT / "tests/data/zoo"

_OVERLOAD = "COALESCE('#' || CAST(overload_index AS TEXT), '')"
# What a line is about: its view, the expression that names it, and the columns that it shows.
_LINES = {
    "module": ("modules", "''", "is_stub"),
    "symbol": (
        "symbols",
        "fullname",
        "kind type value any_cause setter_type deprecation_message is_deprecated is_final is_classvar is_read_only "
        "is_instance_attribute is_abstract is_generated is_local",
    ),
    "def": (
        "functions",
        f"fullname || {_OVERLOAD}",
        "signature decorated_type type_params deprecation_message is_async is_abstract",
    ),
    "class": (
        "classes",
        "fullname",
        "metaclass type_params is_protocol is_enum is_dataclass is_named_tuple is_typed_dict is_new_type "
        "has_unknown_base",
    ),
    "bases": ("bases", "class_fullname", "base_type"),
    "mro": ("mros", "class_fullname", "ancestor"),
    "field": ("fields", "class_fullname || '.' || name", "type position is_required is_keyword_only is_in_init"),
    "typevar": ("type_parameters", "fullname || '.' || name", "kind variance bound constraints default_type"),
    "ref": ("cross_refs", "fullname", "target is_public"),
    "import": ("imports", "imported", "kind line is_suppressed"),
    "diagnostic": ("diagnostics", "CAST(line AS TEXT)", "severity code message"),
}
_LISTS = ("bases", "mro")
_UNLABELLED = ("kind", "signature", "base_type", "ancestor", "target", "severity")


def unpack(build, folder):
    with tarfile.open(DATA / f"{build}.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def _cell(name, value):
    if name.startswith(("is_", "has_")):
        return name if value else None
    if value is None:
        return None
    return str(value) if name in _UNLABELLED else f"{name}={value}"


def describe(index, project):
    """Each module's lines. The text of a function's type is left to its `def` line."""
    modules = {}
    for label, (view, key, columns) in _LINES.items():
        names = columns.split()
        order = " ORDER BY position" if label in _LISTS else ""
        where = "project = :project AND top_package = 'zoo'"
        query = f"SELECT module, {key}, {', '.join(names)} FROM {view} WHERE {where}{order}"
        lists = {}
        with index.sql(query, {"project": project}) as found:
            for module, name, *values in found:
                row = dict(zip(names, values, strict=True))
                if label == "symbol" and row["kind"].endswith(("function", "method")):
                    row["type"] = None
                head = f"{label} {name if label == 'import' else name.removeprefix(f'{module}.')}".strip()
                cells = [cell for item in row.items() if (cell := _cell(*item))]
                if label in _LISTS:
                    lists.setdefault((module, head), []).extend(cells)
                else:
                    modules.setdefault(module, []).append(f"{head}: {'; '.join(cells)}".strip())
        for (module, head), cells in lists.items():
            modules[module].append(f"{head}: {', '.join(cells)}")
    return {module: sorted(lines, key=_by_name) for module, lines in sorted(modules.items())}


def _by_name(line):
    label, _, name = line.partition(":")[0].partition(" ")
    number = list(_LINES).index(label)
    return {"module": 0, "import": 1, "ref": 2}.get(label, 3), re.split("[.#]", name), number, line


def text(modules):
    return "\n".join(f"[{module}]\n" + "".join(f"{line}\n" for line in lines) for module, lines in modules.items())


def golden():
    sections = re.split(r"^\[(.+)\]\n", (DATA / "golden.txt").read_text("utf-8"), flags=re.MULTILINE)
    return {module: body.strip().split("\n") for module, body in zip(sections[1::2], sections[2::2], strict=True)}


def release(build):
    return tuple(int(part) for part in build.partition("-")[0].split("."))


def flat(modules):
    return sorted(f"{module} {line}" for module, lines in modules.items() for line in lines)


def differences():
    return tomllib.loads((DATA / "differences.toml").read_text("utf-8"))["difference"]


def covers(difference, build):
    first, last = difference["mypy"]
    return release(first) <= release(build) <= release(last)


def edits(difference):
    """Pairs of a piece of text and its replacement. None drops the line."""
    return [*((old, None) for old in difference.get("drop", ())), *map(tuple, difference.get("replace", ()))]


def edited(lines, old, new):
    if new is None:
        return [line for line in lines if old not in line]
    return sorted(line.replace(old, new) for line in lines)
