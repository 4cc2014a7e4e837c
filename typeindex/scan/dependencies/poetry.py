"""Poetry's way to write versions and conditions, in the standard's terms."""

import re

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from typeindex.scan.dependencies.documents import Table, strings
from typeindex.scan.dependencies.needs import holds, latest_patch


def alternatives(constraint: str) -> list[str]:
    """A specifier for each side of a `||`."""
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


def allows_python(constraint: str, python: str) -> bool:
    try:
        specifiers = [SpecifierSet(side) for side in alternatives(constraint)]
    except InvalidSpecifier:
        return True
    return any(version in specifier for specifier in specifiers for version in (python, latest_patch(python)))


def applies(dependency: Table, python: str) -> bool:
    markers = strings(dependency.get("markers"))
    markers += [f"sys_platform == {platform!r}" for platform in strings(dependency.get("platform"))]
    return all(holds(marker, python) for marker in markers) and all(
        allows_python(constraint, python) for constraint in strings(dependency.get("python"))
    )
