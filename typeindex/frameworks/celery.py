"""Celery: tasks, and the calls that send one by its name."""

from collections.abc import Iterator
from typing import Final

from typeindex.frameworks.reader import Reader, entry_point
from typeindex.model.entry_points import Edge, EdgeKind, EntryKind, EntryPoint, Finding
from typeindex.model.paths import nearest_module

_PACKAGES: Final = ("celery",)


def find(reader: Reader) -> Iterator[Finding]:
    project = reader.project
    if "celery" not in project.packages:
        return
    tasks: dict[str, str] = {}
    for function, decorator in reader.decorated("task", "shared_task", "periodic_task"):
        if (
            decorator.package == "celery"
            or reader.is_on_unknown(decorator)
            or reader.is_method_of(decorator, _PACKAGES)
        ):
            name = reader.text(decorator.argument(None, "name")) or f"{decorator.module}.{function.node.name}"
            tasks[name] = function.fullname
            yield from entry_point(function.fullname, EntryKind.TASK, name, decorator, function)
    for task in project.subclasses:
        run, module = f"{task}.run", project.modules.get(nearest_module(task, project.modules) or "")
        if module and run in module.symbols and project.descends_from(task, _PACKAGES, "Task"):
            line = module.symbols[run].line
            name = next((reader.text(each.value) for each in reader.bindings(f"{task}.name")), task)
            tasks[name] = run
            yield EntryPoint(module.name, run, EntryKind.TASK, name, line)
            yield Edge(module.name, task, run, EdgeKind.REFERENCE, line, is_certain=False)
    for module, number, call in project.sites("send_task", "signature"):
        if sent := tasks.get(module.string(number, 0, "name") or ""):
            yield Edge(module.name, call.user_fullname, sent, EdgeKind.REFERENCE, call.line)
