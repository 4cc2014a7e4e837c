"""The kept cache: a warm scan does less, and finds what a cold one does."""

import logging
import os
import pickle
import random
import re
import shutil
import time
from dataclasses import replace

import pytest
from support import rows, view_rows
from support.databases import only_sqlite
from support.mypy_runs import write

from typeindex.scan import checker, kept, messages
from typeindex.scan.records import ScanRequest
from typeindex.scan.run import scanning

pytestmark = pytest.mark.real_child

FILES = {
    "ns/base.py": "def make() -> int: ...\n",
    "ns/user.py": "from ns.base import make\nfrom ns.made import X\ndef use(): make().__add__\n",
    "ns/made.py": "X = 1\n",
}


@pytest.fixture
def app(tmp_path):
    (tmp_path / "site-packages").mkdir()
    return ScanRequest(write(tmp_path / "app", FILES), exclude=("ns/made.py",), env=tmp_path / "site-packages")


@pytest.fixture
def scan(caplog, tmp_path, monkeypatch):
    """`scan(request)` gives how many modules mypy checked, and whose `__add__` the project names."""
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    caplog.set_level(logging.INFO, "typeindex")

    def run(request):
        with scanning(request, "app") as workspace:
            (target,) = (found.target for found in workspace.code["ns.user"].occurrences if found.name == "__add__")
        return int(re.findall(r"mypy checked (\d+)", caplog.text)[-1]), target.split(".")[1]

    return run


def test_only_what_changed_is_checked_again(app, scan, tmp_path):
    assert scan(app) == (len(["ns", *FILES]), "int")
    assert scan(app) == (0, "int")
    moved = replace(app, path=shutil.copytree(app.path, tmp_path / "elsewhere"))
    assert scan(moved) == (0, "int")
    # mypy alone would miss an edit that keeps the size and the time.
    file = moved.path / "ns/base.py"
    before = file.stat()
    file.write_text(FILES["ns/base.py"].replace("int", "str"))
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert scan(moved) == (2, "str")


@pytest.mark.parametrize("way", ["the package goes", "the import goes"])
def test_a_module_that_lost_an_indirect_dependency_still_follows_its_imports(app, scan, way):
    library = {"lib/__init__.py": "class Thing:\n    def __add__(self, other): ...\n"}
    base = "from lib import Thing\ndef make() -> Thing: ...\n"
    write(app.env, library)
    write(app.path, {"ns/base.py": base, "ns/user.py": "from ns.base import make\nmake().__add__\n"})
    assert scan(app)[1] == "Thing"
    if way == "the package goes":
        shutil.rmtree(app.env / "lib")
        with scanning(app, "app"):
            write(app.env, library)
    else:
        write(app.path, {"ns/base.py": FILES["ns/base.py"]})
        assert scan(app)[1] == "int"
        write(app.path, {"ns/base.py": base})
    assert scan(app)[1] == "Thing"


def test_mypy_starts_only_if_something_that_it_saw_has_changed(app, scan, monkeypatch):
    starts = []
    real = checker.run_child
    monkeypatch.setattr(checker, "run_child", lambda *arguments: starts.append(1) or real(*arguments))
    write(app.path, {"ns/made.py": "import later\nX = 1\n"})
    time.sleep(2)  # A younger file is not trusted.
    scan(app)
    assert (scan(app), len(starts)) == ((0, "int"), 1)
    write(app.env, {"later.py": ""})
    assert scan(app)[0] >= 2
    time.sleep(2)
    scan(app)
    write(app.path, {"ns/base.py": FILES["ns/base.py"].replace("int", "str")})
    assert scan(app) == (2, "str")


def test_a_damaged_or_busy_cache_is_done_without(app, scan, tmp_path):
    cold = scan(app)
    assert cold[0] > 0
    (store,) = (tmp_path / "cache").rglob("cache.db")
    store.write_bytes(store.read_bytes().replace(b"builtins.int", b"builtins.str"))
    assert scan(app) == cold
    with scanning(app, "app"):
        assert scan(app) == cold
    assert scan(app) == (0, "int")


def test_a_run_that_stops_halfway_leaves_nothing_out_of_step(app, scan):
    """mypy writes a module's interface before it checks the functions, where it may yet stop."""
    plugin = """
        import os
        from mypy.plugin import Plugin
        class Fussy(Plugin):
            def get_function_hook(self, fullname):
                if fullname == "ns.base.make" and os.path.exists("fail"):
                    os.remove("fail")
                    raise RuntimeError
        def plugin(version): return Fussy
    """
    write(app.path, {"mypy.ini": "[mypy]\nplugins = plug.py\n", "plug.py": plugin})
    app = replace(app, trust_config=True, exclude=("plug.py",))
    assert scan(app)[1] == "int"
    write(app.path, {"ns/user.py": FILES["ns/user.py"].replace("make().__add__", "make(); ''.__add__"), "fail": ""})
    with scanning(app, "app") as workspace:
        assert [(problem.path, problem.code) for problem in workspace.problems] == [("ns/user.py", "blocked")]
    assert scan(app) == (1, "str")


def test_the_least_recently_used_go_but_not_one_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(kept, "MAX_BYTES", 250)

    def use(name, *, seal=True):
        with kept.kept_folder((name,), b"", None) as folder:
            (folder.path / name).write_bytes(b"x" * 100)
            time.sleep(0.02)
            if seal:
                folder.seal()
        return sorted(file.name for file in tmp_path.glob("cache/checked/*/?"))

    assert [use(name) for name in "abac"] == [["a"], ["a", "b"], ["a", "b"], ["a", "c"]]
    assert use("k", seal=False) == ["a", "c", "k"]
    with kept.kept_folder(("a",), b"", None):
        assert use("d") == ["a", "c", "d"]


def test_another_configuration_starts_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    found = []
    for config in (b"one", b"one", b"two"):
        with kept.kept_folder(("app",), config, None) as folder:
            found.append(os.listdir(folder.path))
            (folder.path / "entry").write_text("x")
            folder.seal()
    assert found == [[], ["entry"], []]


def test_a_cache_folder_that_cannot_be_made_is_a_warning(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(write(tmp_path, {"file": ""}) / "file"))
    with kept.kept_folder(("app",), b"", tmp_path) as folder:
        assert folder.path.parent == tmp_path
    assert "no cache can be kept there" in caplog.text
    assert not folder.path.exists()


def test_a_journal_holds_nothing_but_records(tmp_path):
    (tmp_path / "journal").write_bytes(pickle.dumps(tmp_path))
    with pytest.raises(pickle.UnpicklingError, match="is not a record"):
        messages.read_journal(tmp_path)


NAMES = ("a", "b", "c", "d", "e")
TYPES = ("int", "str", "list[int]", "dep.Thing")


def module_text(draw, name):
    """It imports two others, which may be missing, or import it."""
    first, second = draw.sample([other for other in NAMES if other != name], 2)
    return f"""
        import dep
        from pkg import {first}
        from pkg.{second} import Item as Other
        class Item({draw.choice(["dep.Thing", "object"])}):
            def get(self, {draw.choice("xy")}: int = {draw.randrange(3)}) -> {draw.choice(TYPES)}: ...
        def run(other: Other):
            {first}.Item().get(x=1).{draw.choice(["real", "upper()", "size(2)"])}
            return dep.Thing().size(1), other.get(2)
    """


def change_dependency(draw, site):
    version = draw.randrange(10**6)
    for folder in site.iterdir():
        shutil.rmtree(folder)
    helper = draw.choice(["dep.old", "dep.new"])
    method = f"def size(self, n{version}: int) -> {draw.choice(TYPES[:3])}: ..."
    files = {
        "dep/__init__.py": f"from {helper} import Thing as Thing\n",
        f"{helper.replace('.', '/')}.py": f"class Thing:\n    {method}\n",
    }
    info = {"METADATA": f"Name: dep\nVersion: {version}\n", "RECORD": "".join(f"{file},,\n" for file in files)}
    write(site, files | {f"dep-{version}.dist-info/{name}": text for name, text in info.items()})


def change(kind, draw, package, site):
    files = {name: file for name in NAMES for file in package.glob(f"{name}*/__init__.py")}
    files |= {file.stem: file for file in sorted(package.glob("?.py*"))}
    name = draw.choice(sorted(files))
    free = [other for other in NAMES if other not in files]
    match kind:
        case "edit":
            write(package, {files[name]: module_text(draw, name)})
        case "break":
            files[name].write_text(draw.choice(["def (", "break"]))
        case "rename" if free:
            files[name].rename(package / f"{free[0]}.py")
        case "add" if free:
            write(package, {f"{free[0]}.py": module_text(draw, free[0])})
        case "to stub":
            files[name].rename(package / f"{name}.pyi")
        case "to package":
            (package / name).mkdir(exist_ok=True)
            files[name].rename(package / name / "__init__.py")
        case "delete":
            files[name].unlink()
        case "dependency":
            change_dependency(draw, site)


@only_sqlite
@pytest.mark.parametrize("seed", range(int(os.environ.get("TYPEINDEX_TEST_SEEDS", "1"))))
def test_a_warm_scan_gives_the_rows_of_a_cold_one(seed, tmp_path, index, start_cold):
    draw = random.Random(seed)
    package, site = tmp_path / "app/pkg", tmp_path / "site-packages"
    write(package, {"__init__.py": ""} | {f"{name}.py": module_text(draw, name) for name in NAMES[:-1]})
    site.mkdir()
    change_dependency(draw, site)

    def found(project):
        index.scan(package.parent, env=site, project=project, cache=project == "warm", jobs=1)
        where = f"project = '{project}'"
        current = f"snapshot_id IN (SELECT snapshot_id FROM modules WHERE {where})"
        return view_rows(index, f"{where} AND origin <> 'stdlib'") | {
            "problems": rows(index, f"SELECT path, module, code, reason FROM problems WHERE {current} ORDER BY 1, 4"),
            "all modules": rows(index, f"SELECT module FROM modules WHERE {where} ORDER BY 1"),
        }

    last = found("warm")
    kinds = ["edit", "edit", "break", "rename", "add", "to stub", "to package", "delete", "dependency"]
    draw.shuffle(kinds)
    for step in range(3):
        for kind in kinds[step::3]:
            change(kind, draw, package, site)
            now = found("warm")
        if step == 2:
            start_cold()  # Of the standard library too.
        for view, expected in found(f"cold{step}").items():
            assert now[view] == expected, view
        assert now != last
        last = now
