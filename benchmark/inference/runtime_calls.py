"""A pytest plugin that records which function each call by name really reaches: an oracle that is no type checker.

It runs in the traced package's environment, so it imports only the standard library. The variable `RUNTIME_CALLS`
names the file that it writes. A row of that file has, separated by tabs:

- the path, the line (from 1) and the column (from 0, in UTF-8 bytes) of the called name;
- `standard` for a C function or one of the standard library, else `other`;
- the function that ran;
- its other names, separated by commas: the same method in each class of the receiver's MRO, or the same function in
  each library module that has it, since a stub may define `os.stat` where `posix.stat` runs.

Calls of classes, of generators, of local functions and through a wrapper of another name are left out.
"""

import ast
import functools
import itertools
import os
import sys
import threading
from pathlib import Path
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any, Final, NamedTuple

_TOP: Final = Path.cwd()
_seen: Final[set[tuple[object, ...]]] = set()
_rows: Final[set[tuple[str, int, int, str, str, str]]] = set()


class _CalledName(NamedTuple):
    name: str
    line: int
    column: int


@functools.cache
def _called_names(file: str) -> dict[tuple[int | None, int | None], _CalledName]:
    """The name of each call in one of the project's files, by where the call ends."""
    path = Path(file)
    if not path.is_relative_to(_TOP) or path.suffix != ".py" or not path.is_file():
        return {}
    names = {}
    for call in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(call, ast.Call) and isinstance(callee := call.func, ast.Attribute | ast.Name):
            name = callee.attr if isinstance(callee, ast.Attribute) else callee.id
            column = (callee.end_col_offset or 0) - len(name.encode())
            names[call.end_lineno, call.end_col_offset] = _CalledName(name, callee.end_lineno or 0, column)
    return names


@functools.cache
def _name_at(file: str, code: CodeType, offset: int) -> _CalledName | None:
    _, end_line, _, end_column = next(itertools.islice(code.co_positions(), offset // 2, None))
    return _called_names(file).get((end_line, end_column))


def _on_event(frame: FrameType, event: str, builtin: Any) -> None:
    caller = frame if event == "c_call" else frame.f_back if event == "call" else None
    if caller is None or not _called_names(file := caller.f_code.co_filename):
        return
    code, called = frame.f_code, _name_at(file, caller.f_code, caller.f_lasti)
    if called is None or called.name != (builtin.__name__ if event == "c_call" else code.co_name):
        return
    if event == "c_call":
        kind, function, receiver = "standard", builtin.__qualname__, builtin.__self__
        if isinstance(receiver, ModuleType):
            function, receiver = f"{receiver.__name__}.{function}", None
    elif "<" in code.co_qualname:
        return
    else:
        module = frame.f_globals.get("__name__", "")
        kind = "standard" if module.partition(".")[0] in sys.stdlib_module_names else "other"
        function, receiver = f"{module}.{code.co_qualname}", _receiver(frame)
    classes = _classes(receiver)
    if (key := (file, called, function, *map(id, classes))) not in _seen:
        _seen.add(key)
        owners = [f"{each.__module__}.{each.__qualname__}" for each in classes]
        owners = owners or _library_modules_with(called.name, builtin if event == "c_call" else code)
        related = ",".join(f"{owner}.{called.name}" for owner in owners)
        _rows.add((str(Path(file).relative_to(_TOP)), called.line, called.column, kind, function, related))


def _receiver(frame: FrameType) -> object:
    """The first argument of a method. That of a static method is no receiver, since it is not of the method's class."""
    code = frame.f_code
    first = frame.f_locals.get(code.co_varnames[0]) if code.co_argcount else None
    owner = code.co_qualname.rpartition(".")[0]
    return first if any(each.__qualname__ == owner for each in _classes(first)) else None


def _classes(receiver: Any) -> tuple[type, ...]:
    """Asks the receiver for nothing, since `isinstance` would wake a lazy object."""
    if receiver is None:
        return ()
    own: tuple[type, ...] = receiver.__mro__ if issubclass(type(receiver), type) else ()
    return own + type(receiver).__mro__


@functools.cache
def _library_modules_with(name: str, function: object) -> list[str]:
    """`function` is a C function, or the code of another."""
    found = []
    for module_name, module in sorted(sys.modules.copy().items()):
        members = vars(module) if type(module) is ModuleType else {}
        value = members.get(name)
        is_same = (value.__code__ if type(value) is FunctionType else value) is function
        if is_same and not Path(members.get("__file__") or "").is_relative_to(_TOP):
            found.append(module_name)
    return found


def pytest_sessionstart() -> None:
    threading.setprofile(_on_event)
    sys.setprofile(_on_event)


def pytest_sessionfinish() -> None:
    sys.setprofile(None)
    text = "".join("\t".join(map(str, row)) + "\n" for row in sorted(_rows))
    Path(os.environ["RUNTIME_CALLS"]).write_text(text, "utf-8")
