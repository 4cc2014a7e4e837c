"""Projects of one file that imports torch, each with the cache of a real run of mypy."""

from pathlib import Path
from typing import Final

from benchmark.environments import TORCH, TORCH_ELSEWHERE, run_mypy
from benchmark.places import built

APP: Final = "import torch\n"
_OTHER_APP: Final = """\
import torch


class Doubler(torch.nn.Module):
    def forward(self, values: torch.Tensor) -> torch.Tensor:
        return values * 2
"""


def _project(name: str, environment: str, source: str, *flags: str) -> Path:
    def build(folder: Path) -> None:
        (folder / ".git").mkdir()  # A project is named after its work tree.
        (folder / "app.py").write_text(source)
        run_mypy(environment, folder, *flags, "app.py")

    return built(f"projects/{name}", build)


def default() -> Path:
    return _project("torch-app", TORCH, APP)


def json_twin() -> Path:
    return _project("torch-json", TORCH, APP, "--no-fixed-format-cache", "--no-sqlite-cache")


def elsewhere() -> Path:
    return _project("other-app", TORCH_ELSEWHERE, _OTHER_APP)
