"""What the path of a source file says of its module."""

import re
from collections.abc import Container, Iterable, Sequence
from typing import Final

from typeindex.model.facts import FIRST_PARTY, STDLIB, THIRD_PARTY

PYTHON_SUFFIXES: Final = (".py", ".pyi")
ENVIRONMENT_NAMES: Final = (".venv", "venv")
"""The folders in which a project usually has its virtual environment."""
_STDLIB_PATH: Final = re.compile(r"(^|/)typeshed/stdlib/")
_THIRD_PARTY_PATH: Final = re.compile(
    r"(^|/)(site-packages|dist-packages|typeshed/(stubs|third_party))/", re.IGNORECASE
)
_TEST_FILE: Final = re.compile(r"test_.*|.*_test|conftest|tests")


def origin_of(module: str, path: str, first_party: Sequence[str] = ()) -> str:
    """Tells from its path whether a module is first-party, third-party or of the standard library.

    `first_party` are the packages that the user calls their own, wherever they lie.
    """
    if is_within_any(module, first_party):
        return FIRST_PARTY
    if is_in_stdlib(path):
        return STDLIB
    return THIRD_PARTY if _THIRD_PARTY_PATH.search(path.replace("\\", "/")) else FIRST_PARTY


def is_in_stdlib(path: str) -> bool:
    return bool(_STDLIB_PATH.search(path.replace("\\", "/")))


def is_package(path: str) -> bool:
    return path.replace("\\", "/").rpartition("/")[2] in ("__init__.py", "__init__.pyi")


def is_within(name: str, package: str) -> bool:
    return name == package or name.startswith(f"{package}.")


def is_within_any(name: str, packages: Iterable[str]) -> bool:
    return any(is_within(name, package) for package in packages)


def top_package(name: str) -> str:
    return name.partition(".")[0]


def parents(name: str) -> list[str]:
    """Lists the parents of a dotted name: `a` and `a.b` for `a.b.c`."""
    parts = name.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts))]


def with_parents(module: str) -> list[str]:
    """Lists a dotted name after its parents: `a`, `a.b` and `a.b.c` for `a.b.c`."""
    parts = module.split(".")
    return [".".join(parts[:count]) for count in range(1, len(parts) + 1) if parts[count - 1]] or [module]


def nearest_module(path: str, modules: Container[str]) -> str | None:
    """The innermost of the modules that a dotted path leads through, or is."""
    return next((name for name in reversed(with_parents(path)) if name in modules), None)


def code_path(path: str) -> str:
    """The file that a module's occurrences are in. A stub has none, so for a stub it is the source beside it."""
    return path.removesuffix("i") if path.endswith(".pyi") else path


def import_root(module: str, path: str) -> str:
    """The folder from which `path` is imported as `module`."""
    parts = path.replace("\\", "/").split("/")
    return "/".join(parts[: max(0, len(parts) - module.count(".") - 1 - is_package(path))])


def is_test_module(module: str, path: str) -> bool:
    """Whether a module is a test, by pytest's conventions.

    A `test` folder counts only outside a package, so `django.test` is no test.
    """
    path = path.replace("\\", "/")
    root = import_root(module, path)
    # What lies above an installed package, or above the root of an absolute path, says nothing of the project.
    is_foreign = re.match(r"/|[A-Za-z]:|\.\./", path) or _THIRD_PARTY_PATH.search(path)
    outside = [] if is_foreign else root.split("/")
    *packages, name = module.split(".")
    if is_package(path) or not path.endswith(PYTHON_SUFFIXES):
        packages.append(name)
    elif _TEST_FILE.fullmatch(name):
        return True
    return "tests" in (*outside, *packages) or "test" in (*outside, *packages[:1])


def is_in_tests(module: str) -> bool:
    """Whether a module belongs to a package of tests. One such as `aiohttp.test_utils` is for others to use."""
    return "tests" in module.split(".")
