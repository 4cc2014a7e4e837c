"""What typeindex is compared with. Each is slow, and is measured once for both databases."""

import os
import tempfile
from functools import cache
from typing import Final

from benchmark import torch_projects
from benchmark.environments import TORCH, mypy_command, python
from benchmark.measure import REPEATS, Cost, measure, median

_JQ_FILTER: Final = '..|objects|select(.".class"=="FuncDef" and .type.ret_type?=="torch._tensor.Tensor")|.fullname'


@cache
def mypy_cold() -> Cost:
    return median(_run_mypy_cold() for _ in range(REPEATS))


def _run_mypy_cold() -> Cost:
    with tempfile.TemporaryDirectory() as empty:
        return measure([*mypy_command(TORCH), "--cache-dir", empty, "app.py"], torch_projects.default())


@cache
def griffe_dump() -> Cost:
    return measure([python(TORCH), "-m", "griffe", "dump", "torch", "--output", os.devnull], torch_projects.default())


@cache
def jq_scan() -> Cost:
    twin = torch_projects.json_twin()
    files = sorted(path.relative_to(twin) for path in twin.rglob("*.data.json"))
    return median(measure(["jq", "-r", _JQ_FILTER, *files], twin, watch_memory=False) for _ in range(REPEATS))
