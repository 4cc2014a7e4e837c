"""`scan`, with real mypy. A cold run takes seconds, so one scan serves both databases where it can."""

import logging
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from support import ROOT, column, lacking, one, rows, run
from support.databases import only_sqlite
from support.indexes import make_sdist, make_wheel, use_only
from support.mypy_runs import write

from typeindex import InputError
from typeindex.scan import child
from typeindex.scan import run as scan_run
from typeindex.scan.records import ScanRequest

pytestmark = pytest.mark.real_child

PYTHON = "{}.{}".format(*sys.version_info)
OWN = "SELECT module, path FROM modules WHERE origin = 'first_party'"
PLUGIN = "from mypy.plugin import Plugin\ndef plugin(version): return Plugin\n"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("scan")


@pytest.fixture(scope="module")
def _workspaces():
    with ExitStack() as stack:
        yield stack, {}


@pytest.fixture
def shared_runs(_workspaces, monkeypatch):
    """The same request reuses the first one's temporary cache."""
    stack, made = _workspaces
    real = scan_run.scanning

    @contextmanager
    def scanning(request, *arguments, **options):
        if request not in made:
            made[request] = stack.enter_context(real(request, *arguments, **options))
        yield made[request]

    monkeypatch.setattr(scan_run, "scanning", scanning)


def leaves_mark(folder, name):
    return f"import pathlib; pathlib.Path({str(folder / 'ran-')!r} + {name!r}).touch()\n"


def marks(folder):
    return sorted(path.name for path in folder.glob("ran-*"))


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def problems(index, severity):
    return dict(rows(index, "SELECT path, code FROM problems WHERE severity = :severity", severity=severity))


@pytest.fixture
def local_index(folder, monkeypatch):
    wheels = folder / "wheels"
    wheels.mkdir(exist_ok=True)
    use_only(monkeypatch, no_index=1, find_links=wheels)
    return wheels


@pytest.fixture(scope="module")
def env(folder):
    files = {
        "lib/__init__.py": leaves_mark(folder, "lib") + "def real(a=1) -> int: return ''\n",
        "lib/unimported.py": "",
        "lib-stubs/__init__.pyi": "def stubbed() -> int: ...\n",
        "dep/__init__.py": "from . import bad\nclass Thing: ...\n",
        "dep/bad.py": "def (",
        "dep-2.0.dist-info/METADATA": "Name: dep\nVersion: 2.0\n",
        "dep-2.0.dist-info/RECORD": "dep/__init__.py,,\n",
        "hook.pth": leaves_mark(folder, "pth") + f"{folder / 'editable'}\n",
    }
    write(folder / f"env/lib/python{PYTHON}/site-packages", files)
    write(folder, {"editable/linked.py": "", "env/pyvenv.cfg": ""})
    write(folder, {"env/bin/python": f"#!/bin/sh\ntouch {folder}/ran-interpreter\n"})
    (folder / "env/bin/python").chmod(0o700)
    return folder / "env"


@pytest.fixture(scope="module")
def messy(folder):
    tree = write(
        folder / "messy",
        {
            "src/shop/__init__.py": leaves_mark(folder, "package"),
            "src/shop/cart.py": """
                import absent, dep, linked
                from shop import syntax
                def total(tax: float = 0.2) -> dep.Thing:
                    "Adds up."
                    return 1
                def untyped():
                    x: int = ''
            """,
            "src/shop/syntax.py": "def f(:\n",
            "src/shop/stubbed.py": "",
            "src/shop/stubbed.pyi": "",
            "loop.py": "break\n",
            "-v.py": "",
            "tool-a/setup.py": "",
            "tool-b/setup.py": "",
            "tool-b/__init__.py": "",
            "typing_extensions.py": "",
            "mypy.ini": "[mypy]\nplugins = plug.py\n",
            "plug.py": leaves_mark(folder, "plugin") + PLUGIN,
            "mypy_extensions/data.txt": "",
            "mypy/__init__.py": leaves_mark(folder, "impostor"),
            "sitecustomize.py": leaves_mark(folder, "sitecustomize"),
            "venv/pyvenv.cfg": "",
            "venv/bin/tool.py": "",
        },
    )
    (tree / "encoding.py").write_bytes(b"x = '\xff'\n")
    (tree / "dangling.py").symlink_to("nowhere")
    (tree / "again").symlink_to(".")
    return tree


def test_a_messy_tree_loses_only_its_bad_files_and_none_of_it_runs(
    messy, env, folder, db, index, shared_runs, monkeypatch
):
    before = contents(messy)
    monkeypatch.setenv("PYTHONPATH", str(messy))
    monkeypatch.setenv("MYPY_CACHE_DIR", str(messy / "cache"))
    result = run("scan", messy, "--env", env, db=db, status=3)
    assert "error: src/shop/syntax.py: mypy stopped at line 1" in result.stderr
    assert (marks(folder), contents(messy)) == ([], before)
    assert dict(rows(index, OWN)) == {
        "shop": "src/shop/__init__.py",
        "shop.cart": "src/shop/cart.py",
        "shop.stubbed": "src/shop/stubbed.pyi",
        "-v": "-v.py",
        "setup": "tool-a/setup.py",
        "plug": "plug.py",
        "mypy": "mypy/__init__.py",
        "sitecustomize": "sitecustomize.py",
        "tool_b": "tool-b/__init__.py",
        "tool_b.setup": "tool-b/setup.py",
    }
    blocked = ["src/shop/syntax.py", "loop.py", "encoding.py", "typing_extensions.py"]
    assert problems(index, "error") == {
        **dict.fromkeys([*blocked, f"{env}/lib/python{PYTHON}/site-packages/dep/bad.py"], "blocked"),
        "dangling.py": "unreadable",
    }
    warnings = {"again": "passed_over", "src/shop/cart.py": "missing_import", "plug.py": "missing_import"}
    assert problems(index, "warning") == warnings
    assert one(index, "SELECT project, line, doc, signature FROM functions WHERE fullname = 'shop.cart.total'") == (
        *("messy", 3, "Adds up."),
        "(tax: builtins.float = 0.2) -> dep.Thing",
    )
    assert column(
        index, "SELECT line FROM diagnostics WHERE module = 'shop.cart' AND severity = 'error' AND line > 2 ORDER BY 1"
    ) == [5, 7]
    versions = rows(index, "SELECT module, name, version FROM distributions ORDER BY 1")
    assert versions == [("dep", "dep", "2.0"), ("linked", None, None)]
    assert index.verify() == []


@only_sqlite
def test_a_trusted_configuration_runs_its_plugins(tmp_path_factory, index, shared_runs):
    folder = tmp_path_factory.getbasetemp() / "trusted"
    files = {
        "mypy.ini": "[mypy]\nplugins = plug.py\ndisallow_untyped_defs = True\ncache_dir = here\n",
        "plug.py": leaves_mark(folder, "plugin")
        + PLUGIN.replace("from mypy.plugin import Plugin", "Plugin = __import__('mypy.plugin').plugin.Plugin"),
    }
    assert index.scan(write(folder / "app", files), trust_config=True).is_complete
    assert marks(folder) == ["ran-plugin"]
    assert "no-untyped-def" in column(index, "SELECT code FROM diagnostics WHERE module = 'plug'")
    assert sorted(os.listdir(folder / "app")) == sorted(files)


@only_sqlite
def test_part_of_a_package_keeps_its_full_name(folder, index, shared_runs):
    files = {
        "top/__init__.py": "",
        "top/other.py": "",
        "top/sub/__init__.py": "",
        "top/sub/m.py": "from .. import base",
    }
    write(folder / "part", files | {"top/base.py": ""})
    assert index.scan(folder / "part/top/sub").is_complete
    assert sorted(dict(rows(index, OWN))) == ["top", "top.base", "top.sub", "top.sub.m"]


@only_sqlite
def test_a_project_that_imports_from_src(folder, index, shared_runs):
    write(folder / "flat", {"src/a.py": "class A: ...", "main.py": "from src.a import A\ndef f() -> A: ..."})
    assert index.scan(folder / "flat").is_complete
    assert one(index, "SELECT return_type FROM functions WHERE fullname = 'main.f'") == "src.a.A"


@only_sqlite
def test_an_installed_package_is_not_hidden_by_its_stubs(env, folder, db, index, shared_runs):
    assert "lib: added snapshot" in run("scan", "--package", "lib", "--env", env, db=db).stdout
    site = env / f"lib/python{PYTHON}/site-packages"
    assert dict(rows(index, OWN)) == {"lib": f"{site}/lib/__init__.py", "lib.unimported": f"{site}/lib/unimported.py"}
    assert rows(index, "SELECT name, line FROM functions WHERE module = 'lib'") == [("real", 2)]
    assert marks(folder) == []


def test_a_requirement_is_scanned_and_scanning_it_again_changes_nothing(
    local_index, folder, db, index, tmp_path, monkeypatch
):
    files = {
        "cloud/kit.py": "from cloud.base import Base\ndef make(n=1) -> Base: ...\n",
        "extra.py": "import typing_extensions",
    }
    make_wheel(local_index, "Cloud_Kit", "1.0", ["base"], files | {"kit.pth": leaves_mark(folder, "wheel")})
    make_wheel(local_index, "base", "2.0", files={"cloud/base.py": "class Base: ...\n", "typing_extensions.py": ""})
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    assert run("scan", "--install", "cloud-kit==1.0", db=db).stdout.startswith("cloud-kit@1.0: added snapshot @1")
    assert dict(rows(index, OWN)) == {
        "cloud": "site-packages/cloud",
        "cloud.kit": "site-packages/cloud/kit.py",
        "extra": "site-packages/extra.py",
    }
    assert rows(index, "SELECT module, name, version FROM distributions") == [("cloud.base", "base", "2.0")]
    assert one(index, "SELECT signature FROM functions WHERE module = 'cloud.kit'") == "(n=1) -> cloud.base.Base"
    assert column(index, "SELECT path FROM modules WHERE path LIKE '%scratch%'") == []
    (again,) = index.scan(install=str(local_index / "Cloud_Kit-1.0-py3-none-any.whl")).snapshots
    assert (again.status, again.problems) == ("unchanged", ())
    assert (marks(folder), os.listdir(scratch)) == ([], [])


@only_sqlite
def test_nothing_is_built(local_index, folder, db, index):
    project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    files = {"pyproject.toml": project, "backend.py": leaves_mark(folder, "build"), "built/__init__.py": ""}
    archive = make_sdist(local_index, "built", "1.0", files)
    make_wheel(local_index, "indirect", "1.0", [f"built @ {archive.as_uri()}"])
    run("scan", "--install", "built", db=db)
    assert dict(rows(index, OWN)) == {"built": "site-packages/built/__init__.py"}
    assert "typeindex builds nothing" in run("scan", "--install", "indirect", status=2).stderr
    assert "nor a wheel file" in run("scan", "--install", archive, status=2).stderr
    assert (marks(folder), os.listdir()) == ([], [])


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "exactly one of"),
        ([".", "--package", "x"], "exactly one of"),
        (["absent"], "absent: no such file or folder"),
        (["."], "no Python file that mypy can check"),
        ([".", "--env", "."], "not a Python environment"),
        ([".", "--python", "all"], "one Python version"),
        ([".", "--trust-config"], "found no mypy configuration"),
        (["--package=--version"], "is not a package's name"),
        (["--package", "no_such_package"], "no such package"),
        (["--package", "click", "--trust-config"], "only with PATH"),
        (["--install=--editable=."], "neither a requirement"),
        (["--install", "x.tar.gz"], "neither a requirement"),
        (["--install", "x @ file://me:hunter2@/x.zip?token=hunter2"], "neither a requirement"),
        (["--install", "x", "--env", "."], "does not go with --install"),
    ],
)
def test_bad_input_is_explained_and_makes_no_database(arguments, words):
    said = run("scan", *arguments, status=2).stderr
    assert words in said
    assert ("hunter2" in said, os.listdir()) == (False, [])


def test_a_python_that_mypy_does_not_know_is_refused():
    write(Path(), {"m.py": ""})
    assert "3.2 is not supported" in run("scan", ".", "--python", "3.2", status=2).stderr


def test_without_mypy_it_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "mypy", None)
    assert "pip install '.[scan]'" in run("scan", ".", status=2).stderr


def reasons(workspace):
    return {problem.path: problem.reason for problem in workspace.problems}


def targets(workspace, module):
    return {found.target for found in workspace.code[module].occurrences}


@only_sqlite
def test_whose_code_is_whose(tmp_path, index):
    info = ".venv/lib/python3.9/site-packages/linked-3.0.dist-info"
    files = {
        "pyproject.toml": "",
        "shop/__init__.py": "import linked, plain\nfrom shop import made\n",
        "shop/made.py": "def made(): len('')\n",
        "shop/unused.py": "",
        "tests/helper.py": "",
        ".venv/pyvenv.cfg": "",
        ".venv/lib/python3.9/site-packages/plain.py": "",
        ".venv/lib/python3.9/site-packages/linked.pth": f"{tmp_path}/linked\n",
        f"{info}/METADATA": "Name: linked\nVersion: 3.0\n",
        f"{info}/RECORD": "linked.pth,,\n",
        f"{info}/direct_url.json": f'{{"url": "{(tmp_path / "linked").as_uri()}", "dir_info": {{"editable": true}}}}',
    }
    app = write(tmp_path / "app", files)
    write(tmp_path, {"linked/linked.py": ""})
    (added,) = index.scan(app, env=app / ".venv", exclude=["made.py", "unused.py"]).snapshots
    assert rows(index, "SELECT module, origin, path, is_test FROM modules WHERE origin <> 'stdlib' ORDER BY 1") == [
        ("linked", "third_party", f"{tmp_path}/linked/linked.py", False),
        ("plain", "third_party", f"{app}/.venv/lib/python3.9/site-packages/plain.py", False),
        ("shop", "first_party", "shop/__init__.py", False),
        ("shop.made", "first_party", "shop/made.py", False),
        ("tests", "first_party", "tests", True),
        ("tests.helper", "first_party", "tests/helper.py", True),
    ]
    assert one(index, "SELECT name, version FROM distributions WHERE module = 'linked'") == ("linked", "3.0")
    assert one(index, "SELECT python_version FROM snapshots") == "3.10"
    assert "old_python" in [problem.code for problem in added.problems]


def test_files_that_the_parser_refuses_cost_one_more_run_in_all(tmp_path, caplog):
    caplog.set_level(logging.INFO, "typeindex")
    files = {f"bad{number}.py": "\n" * number + "x = 1\ndef (" for number in range(3)}
    app = write(tmp_path / "app", files | {"good.py": "import bad1", "loose.py": "from . import good"})
    (app / "latin.py").write_bytes(b"# coding: latin-1\nx = '\xe9'\n")
    (app / "bytes.py").write_bytes(b"x = '\xe9'\n")
    with scan_run.scanning(ScanRequest(app)) as workspace:
        assert sorted(reasons(workspace)) == [*files, "bytes.py", "loose.py"]
        assert "mypy stopped at line 2" in reasons(workspace)["bad0.py"]
        assert sorted(workspace.code) == ["good", "latin"]
    assert caplog.text.count(" mypy: ") <= 3


@pytest.mark.parametrize("imports", ["import nowhere.part\nimport old.gone", "import old.gone\nimport nowhere.part"])
def test_a_failed_import_from_a_package_with_a_syntax_error_loses_only_that_package(tmp_path, imports):
    site = write(tmp_path / "site-packages", {"old/__init__.py": 'print "hi"'})
    app = write(tmp_path / "app", {"app.py": imports})
    with scan_run.scanning(ScanRequest(app, env=site)) as workspace:
        assert list(reasons(workspace)) == [str(site / "old/__init__.py")]
        assert list(workspace.code) == ["app"]


def test_a_file_that_is_imported_by_two_names_keeps_its_own(tmp_path):
    files = {"lib/a.py": "class A: ...", "one.py": "from a import A", "two.py": "from lib.a import A"}
    files["mypy.ini"] = "[mypy]\nmypy_path = .\nno_such_option = 1\n"
    request = ScanRequest(write(tmp_path / "app", files), roots=(Path("lib"),), trust_config=True)
    with scan_run.scanning(request) as workspace:
        assert {problem.severity for problem in workspace.problems} == {"warning"}
        assert "also imported as" in reasons(workspace)["lib/a.py"]
        assert "Unrecognized option: no_such_option" in reasons(workspace)["mypy.ini"]
        assert workspace.files[tmp_path / "app/lib/a.py"] in workspace.code


@only_sqlite
def test_a_trusted_configuration_loses_nothing_and_a_crash_only_its_file(tmp_path, index, shared_runs):
    files = {
        "mypy.ini": """
            [mypy]
            plugins = plug
            files = absent
            exclude = quiet
            follow_imports = skip
            num_workers = 2
            cache_dir = here
            incremental = False
            linecount_report = report
            junit_xml = junit.xml
            python_executable = ./absent
            [mypy-quiet]
            ignore_errors = True
            [mypy-made]
            follow_imports = skip
        """,
        "plug.py": """
            from mypy.plugin import Plugin
            class Fragile(Plugin):
                def get_function_hook(self, fullname):
                    if fullname == "builtins.ord":
                        raise KeyError("fragile")
            def plugin(version): return Fragile
        """,
        "quiet.py": "import made\ndef f() -> int:\n    return made.g()\n",
        "loud.py": "x: int = ''\n",
        "made.py": "def g() -> str: return ''\n",
        "crash.py": "def f():\n    ord(str())\n",
    }
    app = write(tmp_path / "app", files)
    request = ScanRequest(app, exclude=("made.py", "plug.py"), trust_config=True)
    with scan_run.scanning(request, "app") as workspace:
        assert "made.g" in targets(workspace, "quiet")
        assert reasons(workspace) == {
            "crash.py": "mypy crashed at line 2, so this file was left out: KeyError: 'fragile'"
        }
    index.scan(app, exclude=request.exclude, trust_config=True)
    assert rows(index, "SELECT module, code FROM diagnostics") == [("loud", "assignment")]
    assert sorted(os.listdir(app)) == sorted(files)


@pytest.mark.parametrize(
    ("plugin", "words"),
    [
        ("raise ValueError('no settings')", 'Error importing plugin "plug": no settings'),
        ("def plugin(version): raise ValueError('no settings')", "a plugin could not: ValueError: no settings"),
        ("import os; os.kill(os.getpid(), 9)", "mypy was killed"),
        ("import time; time.sleep(600)", "did not finish in time"),
    ],
)
def test_a_failure_of_mypy_is_explained(tmp_path, plugin, words):
    app = write(tmp_path / "app", {"mypy.ini": "[mypy]\nplugins = plug\n", "plug.py": plugin})
    request = ScanRequest(app, trust_config=True, timeout=1 if "sleep" in plugin else None)
    with pytest.raises(InputError) as caught, scan_run.scanning(request):
        pass
    assert words in str(caught.value)
    assert "Traceback" not in str(caught.value)


def test_another_mypy_is_refused(tmp_path, monkeypatch):
    other = write(tmp_path / "other", {"mypy/__init__.py": "", "mypy/version.py": "__version__ = '2.50.1'"})
    monkeypatch.syspath_prepend(other)
    with (
        pytest.raises(InputError, match=r"mypy 2\.50\.1 is installed\. A scan needs mypy 2\.5"),
        scan_run.scanning(ScanRequest(write(tmp_path / "app", {"m.py": ""}))),
    ):
        pass


def test_a_mypy_in_the_project_is_passed_over(tmp_path, monkeypatch):
    app = write(tmp_path / "app", {"mypy/__init__.py": "", "src/pathspec.py": ""})
    before = child.mypy_folders(app)
    monkeypatch.syspath_prepend(app)
    monkeypatch.syspath_prepend(app / "src")
    assert child.mypy_folders(app) == before


def test_mypy_may_be_on_pythonpath(tmp_path):
    """A bare environment's Python has none of typeindex's packages but through the variable."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    app = write(tmp_path / "app", {"m.py": "", "pathspec.py": leaves_mark(tmp_path, "impostor")})
    path = os.pathsep.join(map(str, [ROOT, Path(find_spec("mypy").origin).parents[1], app]))
    command = [tmp_path / "bare/bin/python", "-m", "typeindex", "scan", app]
    ended = subprocess.run(command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True)
    assert (ended.returncode, marks(tmp_path)) == (0, []), ended.stderr


def test_the_real_django_and_pydantic_plugins(tmp_path):
    for plugin in ("mypy_django_plugin", "pydantic"):
        find_spec(plugin) or lacking(plugin)
    files = {
        "mypy.ini": """
            [mypy]
            plugins = mypy_django_plugin.main, pydantic.mypy
            [mypy.plugins.django-stubs]
            django_settings_module = settings
        """,
        "settings.py": "INSTALLED_APPS = ['shop']\n",
        "shop/__init__.py": "",
        "shop/models.py": """
            import pydantic
            from django.db import models
            class Order(models.Model):
                code = models.CharField(max_length=8)
            class Form(pydantic.BaseModel):
                count: int
            def use():
                Order.objects.get().code.upper()
                Form.model_construct(count=1)
        """,
    }
    app = write(tmp_path / "app", files)
    with scan_run.scanning(ScanRequest(app, trust_config=True)) as workspace:
        assert "builtins.str.upper" in targets(workspace, "shop.models")
        assert "count" in {argument.parameter for argument in workspace.code["shop.models"].arguments}
    assert sorted(str(path.relative_to(app)) for path in app.rglob("*.*")) == sorted(files)
