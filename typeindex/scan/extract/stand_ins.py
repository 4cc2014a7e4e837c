"""Lets mypy check a source file that has a stub beside it, which it would otherwise never read.

The source is given to mypy as a further module, its stand-in, which nothing imports. The walk of the stand-in is then
told in the names of the real module.
"""

import re
from collections.abc import Container
from dataclasses import replace
from pathlib import PurePath
from typing import Final

from mypy.nodes import MypyFile, TypeInfo

from typeindex.model.code import ModuleCode
from typeindex.scan.extract.files import absolute
from typeindex.scan.messages import STAND_IN, CheckRequest

_MARK: Final = re.compile(rf"\.?{STAND_IN}")


def stand_ins(request: CheckRequest) -> dict[str, tuple[str, str]]:
    """The file and the module of each source's stand-in. It lies in the same package, so relative imports hold."""
    found = {}
    for source in request.beside_stubs:
        path, module = PurePath(source), request.sources.get(f"{source}i")
        if module and request.blanked.isdisjoint({absolute(source), absolute(f"{source}i")}):
            is_package = path.stem == "__init__"
            file = path.with_stem(STAND_IN if is_package else path.stem + STAND_IN)
            found[source] = str(file), f"{module}{'.' * is_package}{STAND_IN}"
    return found


def real_name(text: str) -> str:
    """A name or a type, with the real module's name in the place of a stand-in's."""
    return _MARK.sub("", text) if STAND_IN in text else text


def as_code_of_stub(code: ModuleCode, stub: MypyFile) -> ModuleCode:
    """Gives a stand-in's code the names of the real module.

    The index holds the stub's definitions. So a name that only the source defines keeps its path, and no target.
    """

    def text(name: str | None) -> str | None:
        return name and real_name(name)

    def target(name: str | None) -> str | None:
        return _declared_in(stub, real_name(name)) if name and STAND_IN in name else name

    def used(name: str) -> str:
        return target(name) or real_name(name)

    occurrences = [
        each._replace(
            target=target(each.target),
            written_path=text(each.written_path or (each.target if target(each.target) is None else None)),
            user_fullname=real_name(each.user_fullname),
            receiver_type=text(each.receiver_type),
            hidden_by=text(each.hidden_by),
        )
        for each in code.occurrences
    ]
    calls = [
        each._replace(
            target=target(each.target),
            overload_index=None if STAND_IN in (each.target or "") else each.overload_index,
            result_type=text(each.result_type),
        )
        for each in code.calls
    ]
    aliases = [
        each._replace(
            variable=used(each.variable),
            target=target(each.target),
            written_path=text(each.written_path),
            callee=target(each.callee),
        )
        for each in code.aliases
    ]
    uses = (each._replace(user_fullname=real_name(each.user_fullname), used=used(each.used)) for each in code.uses)
    imports = (each for each in code.imports or () if each.imported != stub.fullname)
    return replace(
        code,
        occurrences=occurrences,
        calls=calls,
        arguments=[each._replace(type=text(each.type), value=text(each.value)) for each in code.arguments],
        decorations=[
            each._replace(fullname=real_name(each.fullname), decorator=each.decorator and used(each.decorator))
            for each in code.decorations
        ],
        uses=[each for each in dict.fromkeys(uses) if each.used not in (each.user_fullname, stub.fullname)],
        aliases=aliases,
        flow=text(code.flow),
        imports=None if code.imports is None else list(imports),
    )


def modules_of_classes(stub: MypyFile) -> set[str]:
    """The modules that the stub's classes inherit from, and so may take a member from."""
    classes = (symbol.node for symbol in stub.names.values() if isinstance(symbol.node, TypeInfo))
    return {base.module_name for info in classes for base in info.mro}


def _declared_in(stub: MypyFile, fullname: str) -> str | None:
    """What the stub has under a name of its module. It may import it from elsewhere, or let a class inherit it."""
    top, *members = fullname.removeprefix(f"{stub.fullname}.").split(".")
    symbol = stub.names.get(top)
    found = symbol.fullname if symbol else None
    for name in members:
        classes = symbol.node.mro if symbol and isinstance(symbol.node, TypeInfo) else []
        owner = next((info for info in classes if name in _members(info)), None)
        if owner is None or owner.fullname == "builtins.object":
            return None
        symbol, found = owner.names.get(name), f"{owner.fullname}.{name}"
    return found


def _members(info: TypeInfo) -> Container[str]:
    return info.typeddict_type.items if info.typeddict_type else info.names
