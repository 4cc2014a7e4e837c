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
    *_SCALING,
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
    name = databases.name
    one, fleet = indexes.of_torch(databases).target, indexes.of_large_fleet(databases).target
    for line in _SCALING:
        many, single = median_seconds(*(typeindex(target, *shlex.split(line)) for target in (fleet, one)))
        yield compared(f"`{line}`, {LARGE} projects against one", name, many, single, "s", 2)
    many, single = median_seconds(
        typeindex(fleet, "sql", _JOIN.format(app(0).project)),
        typeindex(one, "sql", _JOIN.format(torch_projects.default().name)),
    )
    yield compared(f"One project's join of two views, {LARGE} projects against one", name, many, single, "s", 2)
    jq, everywhere, *times = median_seconds(
        baselines.jq_scan(),
        typeindex(fleet, "sql", _TENSOR_QUERY),
        *(typeindex(one, *shlex.split(line)) for line in _COMMANDS),
    )
    yield compared(
        f"The Tensor query in SQL over {LARGE} projects, against jq over one", name, everywhere, jq, "s", None
    )
    for line, seconds in zip(_COMMANDS, times, strict=True):
        yield compared(f"`{line}` on torch, against jq", name, seconds, jq, "s", None)
