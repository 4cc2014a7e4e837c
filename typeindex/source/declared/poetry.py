"""Translates Poetry's way to write versions and conditions into the standard's."""

import re

from packaging.version import InvalidVersion, Version

from typeindex.source.declared.documents import Table, strings
from typeindex.source.declared.markers import admits, can_hold
from typeindex.source.declared.versions import VersionSet


def alternatives(constraint: str) -> list[str]:
    """A standard specifier for each side of the `||` in one of Poetry's constraints."""
    return [
        ",".join(filter(None, (_clause(*found) for found in re.findall(r"([<>=!~^]*)\s*([^\s,<>=!~^]+)", side))))
        for side in re.split(r"\|+", constraint)
    ]


def _clause(operator: str, version: str) -> str:
    if version == "*":
        return ""
    if operator in ("", "="):
        return f"=={version}"
    if operator not in ("==", "!="):
        version = version.removesuffix(".*")
    if operator not in ("^", "~"):
        return operator + version
    try:
        release = Version(version).release
    except InvalidVersion:
        return operator + version
    # A caret keeps the first number that is not zero, and a tilde keeps the first two.
    last_kept = next((place for place, number in enumerate(release) if number), len(release)) if operator == "^" else 1
    *same, last = release[: last_kept + 1]
    return f">={version},<{'.'.join(map(str, [*same, last + 1]))}"


def allows(constraint: str, version: str) -> bool:
    """Whether a constraint allows a version. True if either cannot be read."""
    try:
        return Version(version) in VersionSet.parse(*alternatives(constraint))
    except ValueError:
        return True


def allows_python(constraint: str, python: str) -> bool:
    return any(admits(side, python) for side in alternatives(constraint))


def applies(dependency: Table, python: str) -> bool:
    markers = strings(dependency.get("markers"))
    markers += [f"sys_platform == {platform!r}" for platform in strings(dependency.get("platform"))]
    return all(can_hold(marker, python) for marker in markers) and all(
        allows_python(constraint, python) for constraint in strings(dependency.get("python"))
    )
