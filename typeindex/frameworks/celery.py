"""Celery: tasks, and the calls that send one by its name."""

from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.reader import Reader, entry_point
from typeindex.model.entry_points import Edge, EdgeKind, EntryKind, EntryPoint, Finding

_PACKAGES: Final = ("celery",)
_DECORATORS: Final = ("task", "shared_task", "periodic_task")


def find(reader: Reader) -> Iterator[Finding]:
    project = reader.project
    if "celery" not in project.packages:
        return
    tasks: dict[str, str] = {}
    called = [(it, call) for call in reader.calls(*_DECORATORS) for it in reader.definitions_of(call.argument(0))]
    for function, decorator in (*reader.decorated(*_DECORATORS), *called):
        if (
            decorator.package == "celery"
            or reader.is_on_unknown(decorator)
            or reader.is_method_of(decorator, _PACKAGES)
        ):
            name = (
                reader.text(reader.option(decorator, "name")) or f"{function.source.module.name}.{function.node.name}"
            )
            tasks[name] = function.fullname
            yield from entry_point(function.fullname, EntryKind.TASK, name, decorator, function)
    for task in project.subclasses:
        run, module = f"{task}.run", project.module_of(task)
        if module and run in module.symbols and project.descends_from(task, _PACKAGES, "Task"):
            line = module.symbols[run].line
            name = reader.text(reader.class_attribute(task, "name")) or task
            tasks[name] = run
            yield EntryPoint(module.name, run, EntryKind.TASK, name, line)
            yield Edge(module.name, task, run, EdgeKind.REFERENCE, line, is_certain=False)
    for module, number, call in project.sites("send_task", "signature"):
        if sent := tasks.get(module.string(number, 0, "name") or ""):
            yield Edge(module.name, call.user_fullname, sent, EdgeKind.REFERENCE, call.line)
