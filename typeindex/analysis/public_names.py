"""The public paths to a package's definitions, and the best one to each. docs/names-and-types.md has the rules."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Final, NamedTuple

from typeindex.analysis.visibility import family, is_public_member, is_public_module, is_public_name
from typeindex.model.paths import top_package

# People reach these through `os.path`.
_NEVER_BEST: Final = frozenset({"posixpath", "ntpath", "genericpath"})


class ModuleInfo(NamedTuple):
    """What naming needs to know of a module."""

    id: int
    name: str
    has_all: bool


class Nameable(NamedTuple):
    """A definition that may get a public name."""

    id: int
    module_id: int
    class_id: int | None
    name: str
    fullname: str
    is_listed: bool


class Export(NamedTuple):
    """A name that a module imports and offers as its own."""

    module: ModuleInfo
    name: str
    target: str
    is_listed: bool
    definition: Nameable | None
    """None if the target is a module, or is not in the snapshot."""


@dataclass
class NameSet:
    """One module's share of the result."""

    names: dict[int, str] = field(default_factory=dict)
    """The best path to each of its definitions that has one."""
    paths: dict[str, Nameable] = field(default_factory=dict)
    """The paths that it offers."""


class _Path(NamedTuple):
    """A public path to a definition. Its fields make the best one sort first."""

    tier: int
    dots: int
    is_borrowed: bool
    length: int
    text: str
    is_incidental: bool
    """A module with an `__all__` imports the name, and does not list it."""


def _path(text: str, definition: Nameable, is_listed: bool, is_incidental: bool) -> _Path:
    if family(text) == family(definition.fullname):
        tier = 0
    elif top_package(text) == "typing_extensions":
        tier = 3
    else:
        tier = 1 if is_listed else 2
    return _Path(tier, text.count("."), text != definition.fullname, len(text), text, is_incidental)


def name_family(
    modules: Sequence[ModuleInfo],
    definitions: Sequence[Nameable],
    mros: Mapping[int, Sequence[str]],
    exports: Sequence[Export],
) -> dict[int, NameSet]:
    """The name set of each module of one family of packages.

    `definitions` are the family's own, classes before their members. `exports` are those that the family's
    modules make, and those that other modules make of the family's definitions.
    """
    sets = {module.id: NameSet() for module in modules}
    prefixes = _module_paths(modules, exports)
    paths: dict[int, list[_Path]] = defaultdict(list)

    def offer(module_id: int, text: str, definition: Nameable, is_listed: bool, is_incidental: bool) -> None:
        if module_id in sets:
            sets[module_id].paths[text] = definition
        if definition.module_id in sets and top_package(text) not in _NEVER_BEST:
            paths[definition.id].append(_path(text, definition, is_listed, is_incidental))

    for definition in definitions:
        if definition.class_id is None and is_public_name(definition.name, definition.is_listed):
            for prefix in prefixes[definition.module_id]:
                offer(definition.module_id, f"{prefix}.{definition.name}", definition, definition.is_listed, False)
    for module, name, _, is_listed, exported in exports:
        if exported:
            for prefix in prefixes.get(module.id, [module.name] if is_public_module(module.name) else []):
                offer(module.id, f"{prefix}.{name}", exported, is_listed, module.has_all and not is_listed)

    best = {symbol_id: min(found) for symbol_id, found in paths.items()}
    names = {symbol_id: path.text for symbol_id, path in best.items()}
    deliberate = {
        symbol_id: path
        for symbol_id, path in best.items()
        if not path.is_incidental or not all(other.is_incidental for other in paths[symbol_id])
    }
    _name_members(definitions, mros, names, deliberate)
    for definition in definitions:
        if definition.id in names:
            sets[definition.module_id].names[definition.id] = names[definition.id]
    return sets


def _module_paths(modules: Sequence[ModuleInfo], exports: Iterable[Export]) -> dict[int, list[str]]:
    """The paths of each module: a public one's name, and a private one's aliases, as after `import _a as a`."""
    prefixes = {module.id: [module.name] if is_public_module(module.name) else [] for module in modules}
    private = {module.name: module.id for module in modules if not is_public_module(module.name)}
    for export in exports:
        if export.target in private and export.module.id in prefixes and is_public_module(export.module.name):
            prefixes[private[export.target]].append(f"{export.module.name}.{export.name}")
    return prefixes


def _name_members(
    definitions: Sequence[Nameable],
    mros: Mapping[int, Sequence[str]],
    names: dict[int, str],
    deliberate: dict[int, _Path],
) -> None:
    classes = {definition.id: definition for definition in definitions if definition.id in mros}
    taken = {definition.fullname for definition in definitions if definition.class_id is not None}
    subclasses: dict[str, list[tuple[int, _Path, int]]] = defaultdict(list)
    for class_id, path in deliberate.items():
        for position, ancestor in enumerate(mros.get(class_id, ())[1:], 1):
            subclasses[ancestor].append((position, path, class_id))
    for found in subclasses.values():
        found.sort()

    for member in definitions:
        if member.class_id is None:
            continue
        owner = classes[member.class_id]
        prefix = names.get(owner.id)
        if (prefix is None and owner.fullname not in subclasses) or not is_public_member(member.name):
            continue
        if owner.id not in deliberate and (owner.class_id is None or prefix is None):
            for position, path, subclass in subclasses.get(owner.fullname, ()):
                # A subclass that overrides the member would name another definition.
                if not any(f"{nearer}.{member.name}" in taken for nearer in mros[subclass][:position]):
                    prefix = path.text
                    break
        if prefix:
            names[member.id] = f"{prefix}.{member.name}"
