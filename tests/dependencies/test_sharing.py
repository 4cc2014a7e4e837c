"""Scans share what mypy made of their libraries, and each still has the rows of a scan from nothing."""

import logging
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

import pytest
from support import column, rows, view_rows
from support.databases import only_sqlite
from support.mypy_runs import write

from typeindex.log import batch_logger
from typeindex.scan import kept, run
from typeindex.scan.extract.sharing import WORTH_WAITING_BYTES
from typeindex.scan.records import PutOff
from typeindex.scan.shared_store import SharedStore
from typeindex.source.declared.markers import HOST_PYTHON

pytestmark = only_sqlite

TYPES = {"1": "int", "2": "str"}
WEB = {
    "web/__init__.py": "from web.views import page as page\nimport base\nsize = base.make()",
    "web/views.py": "import web.models\npage = [web.models.row]\ndef title(): return web.models.LATE",
    "web/models.py": "import web.views\nimport base\nrow = base.make()\nLATE = [web.views.page]",
    "web/extras.py": "try:\n    import speedy\nexcept ImportError:\n    pass\nfast = speedy.level",
    "web/plain.py": "class Plain: ...",
    "web/parts.py": "from base import part\nlevel = part.level",
    "web/late.py": "import web.models\ndef plain() -> web.plain.Plain: ...\ndef gone() -> web.gone.Gone: ...",
}
BASE_AS_PACKAGE = {
    "base/__init__.py": "import web.plain, web.gone\ndef make() -> int: ...",
    "base/part.py": "level: str",
}
"""Version 3 of `base`. It declares what version 1 does, and imports more."""
USES = (
    "import web\nweb.size.real, web.page[0].real",
    "from web.models import LATE\nLATE[0][0].real",
    "from web import extras\nextras.fast.real",
    "import web.plain, base\nbase.make().real",
)
RARE_USES = ("import web.parts\nlevel = web.parts.level", "from web import late\nplain = late.plain()")
NOT_OWN = 6
"""The modules of `web` and `base`."""
WITH_BASE = ("base", "web", "web.models", "web.views")
"""`base`, and the modules that import it at any depth."""


@pytest.fixture
def scan(index, public, tmp_path, caplog):
    """`scan(project, pins)` gives how many modules mypy checked."""
    caplog.set_level(logging.INFO, "typeindex")
    for version, type_ in TYPES.items():
        public.publish("base", version, files={"base.py": f"def make() -> {type_}: ..."})
        public.publish("speedy", version, files={"speedy.py": f"level: {type_}"})
    public.publish("base", "3", files=BASE_AS_PACKAGE)
    public.publish("web", "1", ["base"], files=WEB)

    def scan_project(project, pins="web base==1", files=None, **options):
        files = {"requirements.txt": pins.replace(" ", "\n"), "app.py": "\n".join(USES), **(files or {})}
        index.scan(write(tmp_path / project, files), deps=True, added_stubs=False, project=project, **options)
        return int(re.findall(r"mypy checked (\d+)", caplog.text)[-1])

    return scan_project


def type_of(index, project, fullname):
    return column(index, f"SELECT type FROM symbols WHERE project = '{project}' AND fullname = '{fullname}'")


def test_a_further_project_checks_only_its_own_files_and_what_its_pins_change(scan, index):
    assert scan("first") == 1 + NOT_OWN
    assert scan("same") == 1
    assert scan("other", "web base==2") == len(["app", *WITH_BASE])
    assert scan("faster", "web base==1 speedy==1") == len(["app", "speedy", "web.extras"])
    assert [scan("again", "web base==1"), scan("other again", "web base==2")] == [1, 1]
    assert [type_of(index, it, "web.size") for it in ("again", "other again")] == [["builtins.int"], ["builtins.str"]]


def test_a_library_s_import_may_be_a_submodule_for_another_project(scan, index):
    for version in "13":
        scan(f"on {version}", f"web base=={version}", {"app.py": RARE_USES[0]})
    assert type_of(index, "on 3", "app.level") == ["builtins.str"]


@pytest.mark.parametrize(
    ("imported", "expected"), [("pkg.sub", ("pkg.sub.X", None)), ("pkg.gone", ("Any", "missing_import"))]
)
@pytest.mark.parametrize("place", ["site-packages", "app"])
@pytest.mark.parametrize("package", ["pkg", "other.pkg"])
def test_a_module_sees_what_it_comes_to_import_at_any_depth(scan, index, tmp_path, place, package, imported, expected):
    """The interface of `middle` stays the same, which is all that mypy compares."""
    user = f"import pkg, other, middle\ndef f() -> {package}{imported.removeprefix('pkg')}.X: ..."
    files = {"pkg/__init__.py": "", "pkg/sub.py": "class X: ...", "other.py": "import pkg", "middle.py": "import deep"}
    site = write(tmp_path / "site-packages", {"lib.py": ""})
    for deep in ("", f"import {imported}"):
        write(tmp_path / place, files | {"user.py": user, "deep.py": deep})
        scan("app", "", {"app.py": "import user"}, env=site)
    assert rows(index, "SELECT return_type, any_cause FROM functions WHERE fullname = 'user.f'") == [expected]


def test_a_new_import_has_only_those_checked_again_that_may_name_a_submodule(scan, index):
    files = {"pkg/__init__.py": "def __getattr__(name): ...", "pkg/sub.py": "x = 1", "middle.py": "import deep"}
    files |= {"app.py": "import middle, pkg\nx = pkg.sub.x", "other.py": "import middle, pkg"}
    scan("app", "", files | {"deep.py": ""})
    assert scan("app", "", files | {"deep.py": "import pkg.sub"}) == len(["deep", "middle", "app"])
    assert type_of(index, "app", "app.x") == ["builtins.int"]


@pytest.mark.parametrize(("written", "name", "coding"), [("café", "café", "latin-1"), ("ﬁx", "fix", "utf-8")])
def test_a_submodule_s_name_is_read_as_python_reads_it(scan, index, tmp_path, written, name, coding):
    app = write(tmp_path / "app", {"pkg/__init__.py": "", f"pkg/{name}.py": "v = 1"})
    (app / "user.py").write_text(f"# coding: {coding}\nimport pkg, middle\nx = pkg.{written}.v", encoding=coding)
    for body in ("pass", f"import pkg.{name}"):
        scan("app", "", {"app.py": "", "middle.py": f"def f():\n  {body}"})
    assert type_of(index, "app", "user.x") == ["builtins.int"]


@pytest.mark.parametrize("place", ["site-packages", "app"])
def test_a_module_follows_its_own_package_through_another_module(scan, index, tmp_path, place):
    files = {"pkg/base.py": "from pkg import C\nclass D(C): ...", "pkg/user.py": "from pkg.base import D\nx = D().go()"}
    site = write(tmp_path / "site-packages", {"lib.py": ""})
    for type_ in TYPES.values():
        write(tmp_path / place, files | {"pkg/__init__.py": f"class C:\n  def go(self) -> {type_}: ..."})
        scan("app", "", {"app.py": "import pkg.user"}, env=site)
        assert type_of(index, "app", "pkg.user.x") == [f"builtins.{type_}"]


def test_a_failed_import_has_few_checked_again_and_loses_no_error(scan, index):
    files = {"pkg/__init__.py": "x = undefined  # gone", "other.py": "import pkg"}
    scan("app", "", files | {"app.py": "import pkg"})
    assert scan("app", "", files | {"app.py": "import pkg.gone"}) == len(["app", "pkg"])
    assert column(index, "SELECT code FROM diagnostics WHERE module = 'pkg'") == ["name-defined"]


def test_a_module_that_no_longer_needs_an_indirect_dependency_is_shared(scan, tmp_path):
    old = {"lib.py": "import base\nv = base.C().go()", "base.py": "import old\nclass C(old.B): ..."}
    site = write(tmp_path / "site-packages", old | {"old.py": "class B:\n  def go(self) -> int: ..."})
    scan("first", "", {"app.py": "import lib"}, env=site)
    write(site, {"base.py": "class C:\n  def go(self) -> str: ..."})
    assert [scan(project, "", {"app.py": "import lib"}, env=site) for project in ("second", "third")] == [3, 1]


def test_another_project_s_imports_give_no_warning(scan, index, public, tmp_path):
    public.publish("lib", "1", files={"lib.py": "import deep"})
    for version, source in (("1", "import extra"), ("2", "")):
        public.publish("deep", version, files={"deep.py": source})
    scan("first", "lib deep==1", {"app.py": "import lib"})
    second = write(tmp_path / "second", {"app.py": ""})
    (second / "extra").symlink_to(write(tmp_path / "outside", {"__init__.py": ""}))
    scan("second", "lib deep==2", {"app.py": "import lib"}, exclude=["extra"])
    assert column(index, "SELECT code FROM problems WHERE project = 'second'") == []


def test_an_upgrade_borrows_too(scan):
    scan("ahead", "web base==2")
    scan("behind", "web base==1")
    assert scan("behind", "web base==2") == 1


def test_the_standard_library_is_checked_once(scan, start_cold):
    start_cold()
    assert scan("first") > 20
    assert scan("second") == 1


def test_a_library_s_module_is_stored_once_whatever_else_mypy_checked(scan, index, tmp_path):
    """Its entry has the ids of inferred type variables."""
    generic = "from typing import TypeVar\nT = TypeVar('T')\nclass Box:\n    def same(self, it: T) -> T: ...\n"
    site = write(tmp_path / "site-packages", {f"{name}.py": f"{generic}same = Box().same" for name in ("a", "m", "z")})
    for project, source in (("alone", "import m"), ("among others", "import a, m, z")):
        scan(project, "", {"app.py": source}, env=site, cache=False)
    assert column(index, "SELECT count(*) FROM ti_module WHERE name = 'm'") == [1]


def test_nothing_of_a_project_is_shared(scan, index, cache):
    scan("shadowing", files={"base.py": "class Confidential: ...\ndef make() -> Confidential: ..."})
    assert type_of(index, "shadowing", "web.size") == ["base.Confidential"]
    assert not any(b"Confidential" in file.read_bytes() for file in (cache / "libraries").iterdir())
    assert scan("plain") == len(["app", *WITH_BASE])


def test_a_project_s_failed_import_changes_no_library(scan, index, tmp_path):
    library = {"pkg/__init__.py": "", "lib.py": "import pkg\ndef f() -> pkg.nope.T: ..."}
    site = write(tmp_path / "site-packages", library)
    scan("failing", "", {"app.py": "import pkg.nope, lib"}, env=site)
    for project in ("shared", "cold"):
        scan(project, "", {"app.py": "import lib\ny = lib.f()"}, env=site, cache=project == "shared")
    shared, cold = (view_rows(index, f"project = '{it}' AND origin <> 'stdlib'") for it in ("shared", "cold"))
    assert shared == cold


def test_a_scan_with_plugins_neither_gives_nor_takes(scan, index):
    plugin = """
        from mypy.plugin import Plugin
        class Own(Plugin):
            def get_function_hook(self, fullname):
                if fullname == "base.make":
                    return lambda context: context.api.named_generic_type("builtins.bytes", [])
        def plugin(version): return Own
    """
    files = {"mypy.ini": "[mypy]\nplugins = own.py", "own.py": plugin}
    for project in ("plugged", "plain", "plugged again"):
        scan(project, files=files, trust_config=project != "plain", exclude=["own.py"])
        assert type_of(index, project, "web.size") == ["builtins.int" if project == "plain" else "builtins.bytes"]


def test_a_scan_without_a_cache_shares_nothing(scan, cache):
    scan("first", cache=False)
    assert not (cache / "libraries").exists()


@pytest.mark.parametrize("seed", range(int(os.environ.get("TYPEINDEX_TEST_SEEDS", "1"))))
def test_after_any_scans_each_has_the_rows_of_one_from_nothing(seed, scan, index, tmp_path):
    draw = random.Random(seed)

    def found(project):
        where = f"project = '{project}'"
        current = f"snapshot_id IN (SELECT snapshot_id FROM modules WHERE {where})"
        problems = rows(index, f"SELECT path, module, code, reason FROM problems WHERE {current} ORDER BY 1, 4")
        return view_rows(index, f"{where} AND origin <> 'stdlib'") | {"problems": problems}

    for step in range(8):
        project = draw.choice("abcd")
        pins = ["web", f"base=={draw.choice('123')}", *draw.choice([[], ["speedy==1"], ["speedy==2"]])]
        files = {"app.py": "\n".join(draw.sample(USES + RARE_USES, draw.randint(2, 5)))}
        shadows = {"base.py": "import web\ndef make() -> bytes: ...", "speedy.py": "level = 1.5"}
        files |= {name: text for name, text in shadows.items() if draw.random() < 0.25}
        for name in shadows:
            (tmp_path / project / name).unlink(missing_ok=True)
        scan(project, " ".join(pins), files)
        scan(f"cold{step}", " ".join(pins), files, cache=False)
        shared = found(project)
        for view, expected in found(f"cold{step}").items():
            assert shared[view] == expected, (step, view)


def change_a_type(file):
    file.write_bytes(file.read_bytes().replace(b"web.models", b"web.modelz"))


def garble_contexts(file):
    with closing(sqlite3.connect(file)) as connection, connection:
        connection.execute("UPDATE variant SET context = CAST(x'5bdd' AS TEXT) || id")


DAMAGE = {
    "changed": change_a_type,
    "contexts": garble_contexts,
    "schema": lambda file: file.write_bytes(file.read_bytes().replace(b"TABLE content", b"TA\xc2LE content")),
    "cut short": lambda file: os.truncate(file, file.stat().st_size // 2),
    "no database": lambda file: file.write_bytes(b"x" * 5000),
}


@pytest.mark.parametrize("kind", DAMAGE)
def test_what_is_damaged_is_checked_anew_and_shared_again(scan, index, cache, kind):
    scan("first")
    DAMAGE[kind](cache / "libraries/entries.db")
    assert scan("second") > 1
    assert view_rows(index, "project = 'second' AND origin <> 'stdlib'") == view_rows(
        index, "project = 'first' AND origin <> 'stdlib'"
    )
    scan("third")
    assert scan("fourth") == 1


def test_a_store_that_cannot_be_written_is_done_without(scan, cache):
    write(cache, {"libraries": ""})
    assert [scan("first"), scan("second")] == [1 + NOT_OWN] * 2


def keys_in(store, names):
    return [name for name in names if store.variants((name,))]


def test_the_least_recently_used_make_room(cache):
    place = kept.shared_store_place()._replace(most_bytes=380_000)
    for name, used in (("a", ""), ("b", ""), ("c", "a"), ("d", "")):
        with closing(SharedStore(place)) as store:
            assert all(store.record((each,), *store.variants((each,))) for each in used)
            store.add([((name,), "", bytes(100_000))])
    with closing(SharedStore(place)) as store:
        assert keys_in(store, "abcd") == ["a", "c", "d"]


def test_a_store_that_another_scan_is_making_is_waited_for(cache):
    place = kept.shared_store_place()
    write(Path(place.folder), {"entries.db": ""})
    with closing(sqlite3.connect(Path(place.folder, "entries.db"), check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        (finish := threading.Timer(0.2, other.rollback)).start()
        with closing(SharedStore(place)) as store:
            store.add([(("a",), "", b"content")])
            assert keys_in(store, "a") == ["a"]
        finish.join()


WRITER = """
import os, resource, signal, sys
from typeindex.scan import kept
from typeindex.scan.shared_store import SharedStore

def records():
    for number in range(50):
        yield (f"new{number}",), "", bytes(100_000)
    if sys.argv[1] == "killed":
        os.kill(os.getpid(), signal.SIGKILL)

store = SharedStore(kept.shared_store_place())
if sys.argv[1] == "full":
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
store.add(records())
"""


@pytest.mark.parametrize(("fault", "status"), [("killed", -signal.SIGKILL), ("full", 0)])
def test_a_kill_or_a_full_disk_adds_nothing_and_loses_nothing(cache, fault, status):
    with closing(SharedStore(kept.shared_store_place())) as store:
        store.add([(("old",), "", b"content")])
    assert subprocess.run([sys.executable, "-c", WRITER, fault], check=False).returncode == status
    with closing(SharedStore(kept.shared_store_place())) as store:
        assert keys_in(store, ["old", "new0", "new49"]) == ["old"]
        assert store.record(("old",), *store.variants(("old",))) == b"content"


CLAIMER = """
import sys
from typeindex.scan import kept
from typeindex.scan.shared_store import SharedStore

store = SharedStore(kept.shared_store_place())
print(store.claim(sys.argv[1]), flush=True)
sys.stdin.read()
"""


@contextmanager
def claimed(library, python=HOST_PYTHON):
    """Plays a scan that is checking a library. Gives the function that ends it."""
    command = [sys.executable, "-c", CLAIMER, f"{library} for Python {python}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as claimer:
        assert claimer.stdout.readline() == b"True\n"
        yield claimer.stdin.close


@pytest.mark.parametrize(
    ("size", "python", "waits"),
    [(2 * WORTH_WAITING_BYTES, HOST_PYTHON, True), (2 * WORTH_WAITING_BYTES, "3.99", False), (10, HOST_PYTHON, False)],
)
def test_a_scan_waits_for_another_that_is_checking_a_large_library(scan, cache, tmp_path, caplog, size, python, waits):
    """The other scan brings the library's entry when it ends."""
    site = write(tmp_path / "site-packages", {"lib.py": f"TEXT = '{'x' * size}'"})
    scan("first", "", {"app.py": "import lib"}, env=site)

    def rename(old, new):
        with closing(sqlite3.connect(cache / "libraries/entries.db")) as connection, connection:
            connection.execute("UPDATE variant SET key = replace(key, ?, ?)", (old, new))

    rename("lib.py", "hidden.py")
    with claimed(site / "lib.py", python) as end:

        def bring():
            rename("hidden.py", "lib.py")
            end()

        finish = threading.Timer(1.5 if waits else 600, bring)
        finish.start()
        try:
            assert scan("second", "", {"app.py": "import lib"}, env=site) == (1 if waits else 2)
        finally:
            finish.cancel()
            finish.join()
    assert ("waiting, while other scans check" in caplog.text) == waits


@pytest.mark.real_child
@pytest.mark.parametrize("timeout", [None, 600])
def test_a_batch_puts_off_a_scan_that_would_wait(index, cache, tmp_path, caplog, timeout):
    """Another scan holds the library's claim until the batch has ended its other projects."""
    caplog.set_level(logging.INFO, batch_logger.name)
    site = write(tmp_path / "site-packages", {"lib.py": f"TEXT = '{'x' * 8 * WORTH_WAITING_BYTES}'"})
    sources = {"a": "import lib", "b": "import lib", "c": "", "d": ""}
    apps = write(tmp_path / "apps", {f"{name}/app.py": source for name, source in sources.items()})
    with claimed(site / "lib.py") as end:
        report = index.scan(each=apps, env=site, jobs=2, timeout=timeout, progress=lambda done, _: done < 2 or end())
    assert [result.status for result in report.snapshots] == ["added"] * 4
    ended = re.findall(r"\d of 4: (\w)", caplog.text)
    # With a time limit, one that was put off does not wait, and may overtake the last of the others.
    assert set(ended[: 1 if timeout else 2]) <= {"c", "d"}
    assert column(index, "SELECT project FROM modules WHERE module = 'lib' ORDER BY 1") == ["a", "b"]


@pytest.mark.real_child
def test_a_scan_that_is_put_off_keeps_what_it_had_checked(scan, tmp_path):
    site = write(tmp_path / "site-packages", {"lib.py": ""})
    files = {"app.py": "import lib", "other.py": ""}
    scan("app", "", files, env=site)
    write(site, {"lib.py": f"TEXT = '{'x' * 2 * WORTH_WAITING_BYTES}'"})
    may_be_put_off = mock.patch.object(run, "scanning", partial(put_off, run.scanning))
    with claimed(site / "lib.py"), may_be_put_off, pytest.raises(PutOff):
        scan("app", "", files, env=site)
    assert scan("app", "", files, env=site) == len(["lib", "app"])


def put_off(scanning, *arguments):
    return scanning(*arguments[:-1], may_be_put_off=True)
