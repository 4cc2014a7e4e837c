"""Finds a class's members and its constructor along its MRO."""

from collections.abc import Container, Iterator
from typing import NamedTuple, Protocol

from typeindex.analysis.environment import ClassInfo
from typeindex.model.signatures import CONSTRUCTORS
from typeindex.model.types import OBJECT_CLASS


class Classes(Protocol):
    """Tells of classes by their full names."""

    def class_(self, name: str) -> ClassInfo | None: ...

    def own_members(self, name: str) -> Container[str]:
        """The names that a class itself defines."""


class MemberName(NamedTuple):
    """A member, by the class that defines it."""

    owner: str
    name: str

    @property
    def fullname(self) -> str:
        return f"{self.owner}.{self.name}"


def members_named(classes: Classes, class_name: str, *names: str) -> Iterator[MemberName]:
    """Each definition of one of the names in the class and its ancestors, the nearest first."""
    info = classes.class_(class_name)
    for owner in info.ancestors if info else ():
        members = classes.own_members(owner)
        for name in names:
            if name in members:
                yield MemberName(owner, name)


def find_member(classes: Classes, class_name: str, *names: str) -> MemberName | None:
    """The nearest definition of one of the names. Within one class, an earlier name wins."""
    return next(members_named(classes, class_name, *names), None)


def find_constructor(classes: Classes, class_name: str) -> MemberName | None:
    """The `__init__` or `__new__` that takes the arguments of a call of the class.

    A TypedDict has none, since it takes its keys. Nor does `object`'s count where an unknown base may have another.
    """
    info, found = classes.class_(class_name), find_member(classes, class_name, *CONSTRUCTORS)
    if info is None or found is None or info.is_typed_dict:
        return None
    return None if found.owner == OBJECT_CLASS and info.has_unknown_base else found


def is_fully_known(classes: Classes, class_name: str) -> bool:
    """Whether all of a class's ancestors are known, so that a member that was not found is surely not there."""
    info = classes.class_(class_name)
    return info is not None and not info.has_unknown_base and all(map(classes.class_, info.ancestors))
