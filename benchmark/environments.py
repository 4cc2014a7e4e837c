"""The virtual environments that the measured projects use."""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import venv
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from benchmark.places import built
from benchmark.scip import PYREFLY

TORCH: Final = "torch"
"""It holds mypy and griffe too."""
TORCH_ELSEWHERE: Final = "torch-elsewhere"
REQUIREMENTS: Final = {
    TORCH: "torch==2.13.0 mypy==2.5.0 griffe",
    "pyrefly": PYREFLY,
    "rich": "rich==14.1.0",
    "twine": "twine==6.1.0 urllib3==2.2.3",
    "old": "click==8.0.4 requests==2.28.2 types-requests==2.28.11.17 httpx==0.24.1 pydantic==1.10.18 attrs==22.2.0"
    " sqlalchemy==2.0.20",
    "middle": "click==8.1.7 requests==2.31.0 types-requests==2.31.0.20240406 httpx==0.27.2 pydantic==2.7.4"
    " attrs==23.2.0 sqlalchemy==2.0.36",
    "new": "click==8.2.1 requests==2.32.3 types-requests==2.32.0.20241016 httpx==0.28.1 pydantic==2.11.7"
    " attrs==25.3.0 sqlalchemy==2.0.36",
}


def python(name: str) -> Path:
    def build(folder: Path) -> None:
        if name == TORCH_ELSEWHERE:
            venv.create(folder, symlinks=True)
            original = site_packages(python(TORCH))
            shutil.copytree(original, site_packages(folder / "bin/python"), copy_function=os.link, dirs_exist_ok=True)
        else:
            create(folder, REQUIREMENTS[name].split())

    return built(f"environments/{name}", build) / "bin/python"


def create(folder: Path, pins: Sequence[str]) -> None:
    """Makes a virtual environment, and installs the pins in it."""
    venv.create(folder, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", str(folder / "bin/python")]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", *pins], check=True)


def unpack_sdist(name: str, version: str, folder: Path) -> None:
    """Fetches a release's sdist, and unpacks it as `folder / name`."""
    with tempfile.TemporaryDirectory() as downloads:
        download = ["download", "--quiet", "--no-deps", "--no-binary", name, "--dest", downloads]
        subprocess.run([sys.executable, "-m", "pip", *download, f"{name}=={version}"], check=True)
        with tarfile.open(next(Path(downloads).iterdir())) as archive:
            archive.extractall(folder, filter="data")
    next(folder.iterdir()).rename(folder / name)


def site_packages(interpreter: Path) -> Path:
    return next(interpreter.parent.parent.glob("lib/python*/site-packages"))


def mypy_command(name: str) -> list[str]:
    # An empty --config-file keeps mypy from finding this repository's settings in a parent folder.
    if name in (TORCH, TORCH_ELSEWHERE):
        return [str(python(name)), "-m", "mypy", "--config-file="]
    return [*mypy_command(TORCH), "--python-executable", str(python(name))]


def run_mypy(name: str, folder: Path, *arguments: str) -> None:
    result = subprocess.run([*mypy_command(name), *arguments], cwd=folder, capture_output=True, text=True)
    # Type errors, which give 1, still leave a whole cache.
    if result.returncode not in (0, 1) or not (folder / ".mypy_cache").exists():
        raise SystemExit(f"mypy failed in {folder}:\n{result.stdout}{result.stderr}")
