"""Finds the definitions that running code gets to, so that a use by unused code does not count."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Set


class UseGraph:
    """Which of a codebase's definitions use which, by their full names."""

    def __init__(self, users: Mapping[str, Set[str]], owners: Mapping[str, str]) -> None:
        """`users` has the definitions that use each one, and `owners` the class of each member."""
        self._owners = owners
        self._used: dict[str, list[str]] = defaultdict(list)
        self._members: dict[str, list[str]] = defaultdict(list)
        for name, its_users in users.items():
            for user in its_users:
                self._used[user].append(name)
        for member, owner in owners.items():
            self._members[owner].append(member)

    def used_from(self, roots: Iterable[str]) -> set[str]:
        """Finds what the roots use, directly or not. A root is among that only if something that runs uses it.

        A member does not run unless its class does.
        """
        wanted, running, used = set(roots), set[str](), set[str]()
        waiting = list(wanted)
        while waiting:
            name = waiting.pop()
            if name in running or (name in self._owners and self._owners[name] not in running):
                continue
            running.add(name)
            used.update(self._used.get(name, ()))
            wanted.update(self._used.get(name, ()))
            waiting += self._used.get(name, ())
            waiting += (member for member in self._members.get(name, ()) if member in wanted)
        return used
