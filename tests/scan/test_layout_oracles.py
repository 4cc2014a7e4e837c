"""Layouts, held against git and against mypy itself."""

import os
import random
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from mypy.modulefinder import FindModuleCache, SearchPaths
from mypy.options import Options
from support.mypy_runs import PYTHON, write

from typeindex.scan.layout import find_layout

needs_git = pytest.mark.skipif(not shutil.which("git"), reason="git is the oracle")

CHECK = """
import os, sys
from pathlib import Path
from mypy import build, modulefinder, options
from typeindex.scan.layout import find_layout
layout, settings = find_layout(Path()), options.Options()
settings.python_version, settings.python_executable = tuple(map(int, sys.argv[1].split("."))), None
settings.mypy_path = [str(root) for root in layout.roots]
sources = [modulefinder.BuildSource(str(file), module) for file, module in layout.files.items()]
print(*build.build(sources, settings, alt_lib_path=os.devnull).errors, sep="\\n")
"""


def git(folder, *arguments):
    variables = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", *arguments]
    return subprocess.run(command, cwd=folder, env=variables, check=True, capture_output=True, text=True).stdout


def listed(path):
    layout = find_layout(path)
    return {(layout.top / file).relative_to(path).as_posix() for file in layout.files}


@needs_git
@pytest.mark.parametrize("seed", range(6))
def test_the_files_are_those_that_git_lists(tmp_path, seed):
    chance = random.Random(seed)
    folders = ["", "a/", "b/", "a/b/", "a/gen/", "gen/", "gen/a/"]
    files = [folder + name for folder in folders for name in ("x.py", "y_pb2.py")]
    patterns = [
        "gen/",
        "/gen",
        "gen/*",
        "!gen/a",
        "*_pb2.py",
        "!y_pb2.py",
        "b/**",
        "**/b/x.py",
        "/x.py",
        "# x.py",
        "[a",
    ]
    git(write(tmp_path, dict.fromkeys(files, "")), "init")
    for file in (".gitignore", "a/.gitignore", ".git/info/exclude"):
        write(tmp_path, {file: "\r\n".join(chance.sample(patterns, 3)) + "\n"})
    git(tmp_path, "add", "--force", *chance.sample(files, 3))
    for folder in (tmp_path, tmp_path / "a"):
        expected = git(folder, "ls-files", "--cached", "--others", "--exclude-standard", "*.py")
        assert listed(folder) == set(expected.split())


@needs_git
def test_an_ignored_path_is_scanned_and_other_work_trees_have_their_own_rules(tmp_path):
    main = write(tmp_path / "main", {".gitignore": "out/\nlocal.py", "out/a.py": "", "b.py": "", "local.py": ""})
    assert listed(main) == {"out/a.py", "b.py", "local.py"}  # Outside a repository, git ignores nothing.
    git(main, "init")
    git(main, "add", ".")
    git(main, "commit", "-m", "first")
    git(main, "worktree", "add", "../linked")
    git(write(main / "inner", {"local.py": ""}), "init")
    write(tmp_path, {"main/.git/info/exclude": "mine.py\nb.py", "linked/mine.py": ""})
    assert listed(main) == {"b.py", "inner/local.py"}
    assert listed(main / "out") == {"a.py"}
    assert list(find_layout(main / "local.py").files.values()) == ["local"]
    assert listed(tmp_path / "linked") == {"b.py"}


def test_mypy_resolves_the_imports_of_a_monorepo(tmp_path, check):
    files = {
        ".git/HEAD": "",
        ".gitignore": "*_pb2.py",
        "one/pyproject.toml": "",
        "one/src/acme/api/__init__.py": "from acme.flat import x\nfrom acme.api.a_pb2 import y\nreveal_type((x, y))",
        "one/src/acme/api/a_pb2.py": "y = ''",
        "one/tests/__init__.py": "",
        "one/tests/util.py": "x = 1.0",
        "one/tests/test_it.py": "from . import util\nreveal_type(util.x)",
        "two-dist/setup.cfg": "",
        "two-dist/acme/flat/__init__.py": "x = 1",
        "two-dist/tests/__init__.py": "",
        "two-dist/tests/util.py": "x = b''",
        "two-dist/tests/test_it.py": "from .util import x\nreveal_type(x)",
        "three/pyproject.toml": "",
        "three/tests/helpers.py": "x = True",
        "three/tests/test_it.py": "import helpers\nreveal_type(helpers.x)",
        "my-tool/util.py": "x = 1j",
        "my-tool/run.py": "from .util import x\nreveal_type(x)",
    }
    shutil.copytree(check.seed() / ".mypy_cache", write(tmp_path, files) / ".mypy_cache")
    result = subprocess.run([sys.executable, "-c", CHECK, PYTHON], capture_output=True, text=True)
    assert sorted(result.stdout.replace("builtins.", "").splitlines()) == [
        'my-tool/run.py:2: note: Revealed type is "complex"',
        'one/src/acme/api/__init__.py:3: note: Revealed type is "tuple[int, str]"',
        'one/tests/test_it.py:2: note: Revealed type is "float"',
        'three/tests/test_it.py:2: note: Revealed type is "bool"',
        'two-dist/tests/test_it.py:2: note: Revealed type is "bytes"',
    ], result.stderr


@pytest.mark.parametrize("seed", [*range(30), 58, 63, 201, 298])
def test_every_file_has_one_name_and_mypy_finds_none_under_another(tmp_path, seed):
    chance = random.Random(seed)
    files, imported = {}, set()
    for _ in range(14):
        folder = Path(*chance.choices(["a", "b", "src", "tests", "x-y", "x_y"], k=chance.randrange(4)))
        name = chance.choice(["a.py", "m.py", "m.py", "__init__.py", "pyproject.toml"])
        if folder.parts or name != "__init__.py":
            files[folder / name] = ""
    sources = [file for file in files if file.suffix == ".py"]
    for target in chance.choices(sources, k=6):
        parts = [part for part in target.with_suffix("").parts if part != "__init__"]
        parts = parts[chance.randrange(len(parts)) :]
        if "x-y" not in parts:
            files[chance.choice(sources)] += f"import {'.'.join(parts)}\n"
            imported.add(".".join(parts))
    layout = find_layout(write(tmp_path, files))
    modules = set(layout.files.values())
    assert (set(layout.files), len(modules)) == (set(sources), len(sources))

    search = SearchPaths((), tuple(str(tmp_path / root) for root in layout.roots), (), ())
    finder = FindModuleCache(search, None, Options(), stdlib_py_versions={"os": ((3, 0), None)})
    sought = {name.rsplit(".", cut)[0] for name in imported | modules for cut in range(name.count(".") + 1)}
    found = [Path(path) for name in sought - modules if isinstance(path := finder.find_module(name), str)]
    found += [tmp_path / file for file in layout.files]
    assert len(set(found)) == len(found)
