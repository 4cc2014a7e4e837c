"""The layout of the standard library of one Python version, as the stubs that come with mypy describe it."""

import re
from importlib.util import find_spec
from pathlib import Path

from typeindex.errors import InputError
from typeindex.model.paths import with_parents
from typeindex.model.text import python_order
from typeindex.scan.records import Layout


def stdlib_layout(python: str) -> Layout:
    spec = find_spec("mypy")
    assert spec
    assert spec.origin
    top = Path(spec.origin).resolve().parent / "typeshed" / "stdlib"
    lines = re.findall(r"^([\w.]+): (3\.\d+)-(3\.\d+)?", (top / "VERSIONS").read_text("utf-8"), re.MULTILINE)
    newest = max((first for _, first, _ in lines), key=python_order)
    if (version := python_order(python)) > python_order(newest):
        raise InputError(f"Python {python} is not supported: this release of mypy knows Python up to {newest}.")
    absent = {name for name, first, last in lines if not python_order(first) <= version <= python_order(last or newest)}
    files = (file.relative_to(top) for file in sorted(top.rglob("*.pyi")))
    modules = {file: ".".join(file.with_suffix("").parts).removesuffix(".__init__") for file in files}
    return Layout(top, {file: name for file, name in modules.items() if absent.isdisjoint(with_parents(name))}, ())
