"""The package works when it is installed, away from this checkout."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest
from support import ROOT


def call(*command, cwd=None):
    result = subprocess.run([*map(str, command)], cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_installed(source, zoo, tmp_path):
    copy = tmp_path / "source"
    for name in ("typeindex", "migrations"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
    offline = ("--no-deps", "--no-index", "--no-build-isolation")
    if source == "wheel":
        call(*pip, "wheel", *offline, "--wheel-dir", tmp_path, copy)
        (package,) = tmp_path.glob("*.whl")
    else:
        call("git", "init", cwd=copy)
        call("git", "add", ".", cwd=copy)
        call("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "test", cwd=copy)
        package = f"git+{copy.as_uri()}"

    # The new environment borrows the dependencies by path. That skips our own .pth file, and so this checkout.
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "env")
    python = tmp_path / "env/bin/python"
    site = Path(call(python, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))").strip())
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    call(python, *pip[1:], "install", *offline, "--ignore-installed", package)
    shutil.rmtree(copy)

    work = shutil.copytree(zoo(), tmp_path / "work")
    command = tmp_path / "env/bin/typeindex"
    assert call(python, "-c", "import typeindex; print(typeindex.__file__)", cwd=work).startswith(str(site))
    assert (site / "typeindex/py.typed").exists()
    assert "added snapshot" in call(command, "ingest", ".", cwd=work)
    assert "zoo.zeros" in call(command, "returns", "zoo.Tensor", cwd=work)
    query = "SELECT DISTINCT fullname FROM functions WHERE return_type = 'zoo.core.Tensor'"
    assert "zoo.core.exact\n" in call(python, "-m", "typeindex", "sql", query, cwd=work)
    assert "zoo.Tensor.describe" in call(command, "sql", "--named", "unannotated-parameters", cwd=work)
    for name in ("quality/rules/layering.sql", "web/templates/page.html", "web/static/style.css", "mcp/server.py"):
        assert (site / "typeindex" / name).exists()
