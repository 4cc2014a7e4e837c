"""The section on questions about code: over the 100 packages against one of them."""

import shlex
from collections.abc import Iterator
from typing import Final

from benchmark.databases import Databases
from benchmark.measure import measure, median_seconds, typeindex
from benchmark.packages import of_packages, pins
from benchmark.places import HOME
from benchmark.table import Row, compared

_PACKAGE: Final = "rich"
_COMMANDS: Final = (
    "calls rich.console.Console.print --without style",
    "calls rich.text.Text",
    "refs rich.text.Text --lines",
)
"""Their answers are mostly the one package's, so the ratio shows what the size of the index costs."""
_REACHED: Final = ("rich.console.Console.print", "pickle.loads", "subprocess.Popen")
"""A method with many users in one package, and two names that several packages use."""
_SEARCHES: Final = (("str, int -> str", "str"), ("str -> pathlib.Path", "pathlib.Path"), ("bytes -> bool", "bool"))
"""Each with its result, of which `returns` is asked."""
_USERS_OF_LOADS: Final = (
    "SELECT DISTINCT u.project FROM symbols s JOIN {} u ON u.{} = s.fullname WHERE s.name = 'loads'"
)


def rows(databases: Databases) -> Iterator[Row]:
    fleet, one = of_packages(databases).target, databases.new()
    (pin,) = (pin for pin in pins() if pin.startswith(f"{_PACKAGE}=="))
    measure(typeindex(one, "scan", "--install", pin), HOME)
    databases.settle(one)
    for line in _COMMANDS:
        many, single = median_seconds(*(typeindex(target, *shlex.split(line)) for target in (fleet, one)))
        yield compared(f"`{line}`, {len(pins())} packages against one", databases.name, many, single, "s", 2)
    for name in _REACHED:
        reach, calls = median_seconds(*(typeindex(fleet, command, name) for command in ("reach", "calls")))
        yield compared(f"`reach {name}` against `calls`, {len(pins())} packages", databases.name, reach, calls, "s", 2)
    for signature, result in _SEARCHES:
        commands = (typeindex(fleet, *line, "--limit=50") for line in (("search", signature), ("returns", result)))
        search, returns = median_seconds(*commands)
        title = f"`search '{signature}'` against `returns`, {len(pins())} packages"
        yield compared(title, databases.name, search, returns, "s", 3)
    joins = (_USERS_OF_LOADS.format(*names) for names in (("uses", "used"), ("occurrences", "target")))
    uses, occurrences = median_seconds(*(typeindex(fleet, "sql", join) for join in joins))
    title = f"A join of `uses` with `DISTINCT`, against one of `occurrences`, {len(pins())} packages"
    yield compared(title, databases.name, uses, occurrences, "s", None)
