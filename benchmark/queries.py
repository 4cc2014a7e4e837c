"""The section on questions: over the fleet against one project, and over torch against jq."""

import shlex
from collections.abc import Iterator
from typing import Final

from benchmark import baselines, indexes, torch_projects
from benchmark.apps import LARGE, app
from benchmark.databases import Databases
from benchmark.measure import median_seconds, typeindex
from benchmark.table import Row, compared

_TENSOR_QUERY: Final = "SELECT DISTINCT fullname FROM functions WHERE return_type = 'torch._tensor.Tensor'"
_JOIN: Final = """
SELECT f.fullname, a.name, a.type
FROM functions f JOIN arguments a USING (project, snapshot_id, signature_id)
WHERE project = '{}' AND f.return_type = 'torch._tensor.Tensor'
"""
_SCALING: Final = ("returns torch.Tensor", "subclasses torch.nn.Module")
_COMMANDS: Final = (
    "accepts torch.Tensor",
    "search 'Tensor, Tensor -> bool'",
    "search 'Tensor, int -> Tensor'",
    "find linear",
    "show torch.nn.Linear",
    "mro torch.nn.Linear",
    "members torch.nn.Linear",
    "overrides torch.nn.Module.forward",
    "refs torch.Tensor",
)


def rows(databases: Databases) -> Iterator[Row]:
    name, jq = databases.name, baselines.jq_scan().seconds
    one, fleet = indexes.of_torch(databases).target, indexes.of_large_fleet(databases).target
    on_torch = {}
    for line in _SCALING:
        many, on_torch[line] = median_seconds(*(typeindex(target, *shlex.split(line)) for target in (fleet, one)))
        yield compared(f"`{line}`, {LARGE} projects against one", name, many, on_torch[line], "s", 2)
    many, single, everywhere = median_seconds(
        typeindex(fleet, "sql", _JOIN.format(app(0).project)),
        typeindex(one, "sql", _JOIN.format(torch_projects.default().name)),
        typeindex(fleet, "sql", _TENSOR_QUERY),
    )
    yield compared(f"One project's join of two views, {LARGE} projects against one", name, many, single, "s", 2)
    yield compared(
        f"The Tensor query in SQL over {LARGE} projects, against jq over one", name, everywhere, jq, "s", 0.1
    )
    times = median_seconds(*(typeindex(one, *shlex.split(line)) for line in _COMMANDS))
    for line, seconds in (*on_torch.items(), *zip(_COMMANDS, times, strict=True)):
        most = 0.15 if line.startswith("search") else 0.07
        yield compared(f"`{line}` on torch, against jq", name, seconds, jq, "s", most)
