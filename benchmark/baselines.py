"""What typeindex is compared with. griffe is slow, so one measurement serves both databases."""

import os
import tempfile
from functools import cache
from typing import Final

from benchmark import torch_projects
from benchmark.environments import TORCH, mypy_command, python
from benchmark.measure import Command, Cost, measure

_JQ_FILTER: Final = '..|objects|select(.".class"=="FuncDef" and .type.ret_type?=="torch._tensor.Tensor")|.fullname'


def mypy_cold() -> Cost:
    with tempfile.TemporaryDirectory() as empty:
        return measure([*mypy_command(TORCH), "--cache-dir", empty, "app.py"], torch_projects.default())


@cache
def griffe_dump() -> Cost:
    return measure([python(TORCH), "-m", "griffe", "dump", "torch", "--output", os.devnull], torch_projects.default())


def jq_scan() -> Command:
    return ["jq", "-r", _JQ_FILTER, *sorted(torch_projects.json_twin().rglob("*.data.json"))]
