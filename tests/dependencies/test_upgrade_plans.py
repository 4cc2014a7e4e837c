"""`impact --to` with requirements: what it fetches and reads, what comes along, and upgrades of Python."""

import pytest
from support import column, rows, run
from support.databases import on_both, only_sqlite
from support.indexes import install_into
from support.mypy_runs import write
from support.pages import listed
from support.upgrades import assert_as_commented

from typeindex import Scope
from typeindex.errors import InputError
from typeindex.mcp.changes import ImpactTool
from typeindex.web.app import create_app

pytestmark = only_sqlite

WARNS = "import warnings\ndef {0}():\n    warnings.warn('Use other, not {0}.', DeprecationWarning)\n"


def publish(server, name, version, source, requires=(), **files):
    files = {f"{name}/{path}.py": text for path, text in {"__init__": source, **files}.items()}
    return server.publish(name, version, requires, files=files | {f"{name}/py.typed": ""})


def scan(index, project, requirements, source):
    index.scan(write(project, {"app.py": source, "requirements.txt": "\n".join(requirements)}), deps=True)


@pytest.fixture
def web(public):
    """web 2 needs tools 2, which needs core 2."""
    publish(public, "web", "1", "def run(): ...\ndef stop(): ...", ["tools>=1", "steady>=1"])
    publish(public, "web", "2", "from fresh import size as size\ndef run(): ...", ["tools>=2", "steady>=1", "fresh"])
    publish(public, "tools", "1", "def quote(): ...", ["core"])
    publish(public, "tools", "2", "", ["core>=2"])
    publish(public, "core", "1", "def size() -> int: return 1")
    publish(public, "core", "2", "def size() -> str: return ''")
    publish(public, "fresh", "1", "def size() -> int: return 1")
    for version in "12":
        publish(public, "steady", version, "def go(): ..." if version == "1" else "")
    return public


PINS = ["web==1", "tools==1", "core==1", "steady==1"]
USER = """
    import core, steady, tools, web
    web.run()
    web.stop()  # breaks: `web.stop`
    tools.quote()  # breaks: `tools.quote`
    size: int = core.size()  # breaks: `core.size` now returns `str`
    steady.go()
"""


@on_both
def test_an_upgrade_brings_along_what_it_requires(web, project, index):
    scan(index, project, PINS, USER)
    found = index.impact(to="web==2")
    assert_as_commented(found, {"app.py": USER})
    assert found.gaps == ()
    assert [note for note in found.notes if "brings along" in note] == [
        f"The upgrade brings along tools 2 in {project.name}: web requires tools>=2.",
        f"The upgrade brings along core 2 in {project.name}: tools requires core>=2.",
    ]
    assert index.impact(to="web@2", recheck="kept") == found
    index.remove("tools")
    assert ["lacks tools==2" in gap.description for gap in index.impact(to="web@2").gaps] == [True]


def test_several_upgrades_are_one_plan(web, project, index, db):
    scan(index, project, PINS, USER)
    found = index.impact(to=["web==2", "steady==2"])
    assert_as_commented(found, {"app.py": USER.replace("steady.go()", "steady.go()  # breaks: `steady.go`")})
    assert column(index, "SELECT count(*) FROM ti_recheck") == [1]
    index.scan(install="tools==1", current=False)
    assert (
        "web requires tools>=2, so it cannot be installed with tools 1."
        in index.impact(to=["web==2", "tools==1"]).notes
    )
    assert "two versions of tools" in run("impact", "--to", "tools==1", "--to", "tools==2", db=db, status=2).stderr


def test_nothing_is_fetched_without_a_dependent(web, project, index):
    scan(index, project, ["core==2"], "import core")
    web.requests.clear()
    assert list(index.impact(to="tools==2").notes) == ["No project has tools, so it was not fetched."]
    assert "is at 1 or past it" in index.impact(to="core==1").notes[0]
    assert web.requests == []
    for mistake in ("cores==3", f"{project.name}s==2", "v2"):
        with pytest.raises(InputError, match="cannot be fetched"):
            index.impact(to=mistake)


def test_a_module_for_the_tests_of_others_is_read(public, project, index):
    for version in "12":
        publish(public, "lib", version, "", test_utils="class Client: ...")
    scan(index, project, ["lib==1"], "from lib.test_utils import Client")
    found = index.impact(to="lib==2")
    assert (list(found), found.gaps) == ([], ())


def test_added_stubs_put_only_their_own_library_s_errors_in_doubt(web, project, index):
    for version, result in (("2.31.0", "int"), ("2.32.0", "str")):
        web.publish("requests", version, files={"requests/__init__.py": f"def get() -> {result}: ..."})
        web.publish("types-requests", version, files={"requests-stubs/__init__.pyi": f"def get() -> {result}: ..."})
    source = """
        import core, requests
        size: int = core.size()  # breaks: `core.size`
        got = requests.get()  # may_break: `requests.get` now returns `str`
        print(got.real)  # may_break: only stubs that the scan added say so
    """
    scan(index, project, ["core==1", "requests==2.31.0"], source)
    assert_as_commented(index.impact(to=["core==2", "requests==2.32.0"]), {"app.py": source})


def test_a_new_version_that_rules_out_the_project_s_python_is_a_row(public, project, index):
    public.publish("lib", "1")
    public.publish("lib", "2", python=">=3.12")
    index.scan(write(project, {"app.py": "import lib", "requirements.txt": "lib==1"}), deps=True, python="3.11")
    reason = "`lib` 2 requires Python >=3.12, and the project was scanned for 3.11"
    assert [(row.verdict, row.reason) for row in index.impact(to="lib==2")] == [("may_break", reason)]


@on_both
def test_a_new_version_is_read_only_as_far_as_needed_until_a_full_scan(public, project, index):
    body = "class Box:\n    def __init__(self, size=1):\n        self.size = len([size])\n"
    for version, source in (("1", body + "def gone(): ..."), ("2", body.replace("=1", "=2"))):
        publish(public, "lib", version, source, **{"tests/__init__": "", "tests/helpers": "def make(): ..."})
    scan(index, project, ["lib==1"], "import lib\nimport lib.tests.helpers\nlib.gone()")
    index.scan(install="lib==1", current=False)
    found = index.impact(to="lib==2")
    assert [(row.location, row.verdict) for row in found] == [("app.py:3", "breaks"), ("app.py:2", "may_break")]
    light, changes = index.snapshot("lib@2"), index.diff("lib@1", "lib@2")
    own = "SELECT module, has_occurrences FROM modules_history WHERE snapshot_id = :id AND origin = 'first_party'"
    assert [(name, bool(has)) for name, has in rows(index, own, id=light.snapshot_id)] == [("lib", False)]
    assert "occurrences of 1 module" in index.calls("builtins.len", scope=Scope(["lib@2"])).gaps[0].description
    assert ([change.rule for change in changes], changes.gaps) == (["name_removed", "default_changed"], ())

    index.scan(install="lib==2", current=False)
    assert index.snapshot("lib@2").snapshot_id == light.snapshot_id
    assert len(index.calls("builtins.len", scope=Scope(["lib@2"]))) == 1
    assert index.diff("lib@1", "lib@2") == changes
    assert [row.location for row in index.impact(to="lib>1")] == ["app.py:3"]
    assert len(index.calls("builtins.len", scope=Scope(["lib@2"]))) == 1


def test_deprecations_are_listed_on_request_and_fail_no_gate(public, project, index, db, tmp_path):
    marked = "from typing_extensions import deprecated\n@deprecated('Use b.')\n"
    served = "def __getattr__(name):\n  if name != 'LIMIT': raise AttributeError\n"
    served += "  warnings.warn('It is fixed.')\n  return 1"
    publish(public, "lib", "1", "def a(): ...\ndef c(): ...\nLIMIT = 1\n" + WARNS.format("old") + WARNS.format("gone"))
    publish(public, "lib", "2", marked + "def a(): ...\n" + WARNS.format("c") + WARNS.format("old") + served)
    source = """
        import lib
        lib.a()  # deprecated: Use b.
        lib.c()  # deprecated: Use other, not c.
        lib.LIMIT  # deprecated: It is fixed.
        lib.old()
    """
    scan(index, project, ["lib==1"], source)
    assert list(index.impact(to="lib==2")) == []
    assert_as_commented(index.impact(to="lib==2", deprecations=True), {"app.py": source})
    gate = ("impact", "--to", "lib==2", "--deprecations", "--fail-on", "may_break")
    assert "Places: 0 breaks, 0 may_break, 3 deprecated." in run(*gate, db=db).stderr
    run(*gate, "--baseline", tmp_path / "accepted", "--update-baseline", db=db)
    assert (tmp_path / "accepted").read_text() == ""
    scan(index, project, ["lib==1"], "import lib\nlib.gone()")
    assert [row.hint for row in index.impact(to="lib==2")] == ["Use other, not gone."]


@pytest.mark.parametrize("is_declared", [True, False])
def test_stubs_are_never_compared_with_source(public, project, index, is_declared):
    source = "class Model:\n    def save(self): ...\n"
    for version, more in (("4.2.16", "def old(): ..."), ("4.2.17", "def old(): ..."), ("5.0", "")):
        public.publish("django", version, files={"django/__init__.py": source + more})
    for version in ("4.2.7", "5.0.0"):
        stub = "class Model:\n    objects: list[int]\n    def save(self) -> None: ...\ndef old() -> None: ..."
        public.publish("django-stubs", version, files={"django-stubs/__init__.pyi": stub})
    app = "import django\nclass A(django.Model): ...\nA.objects.pop()\ndjango.old()"
    scan(index, project, ["django==4.2.16", *(["django-stubs==4.2.7"] if is_declared else [])], app)
    patch = index.impact(to="django==4.2.17")
    assert (list(patch), patch.gaps) == ([], ())
    assert [(row.location, row.verdict) for row in index.impact(to="django==5.0")] == [("app.py:4", "breaks")]


PYTHON_USER = """
    import cgi  # breaks: the module `cgi` no longer exists [runtime]
    import imp  # breaks: `imp`
    import distutils.util  # breaks: `distutils`
    import imghdr  # may_break: the project has standard-imghdr
    import configparser, os, ssl, sys, unittest
    class Test(unittest.TestCase):
        def test(self):
            self.assertEquals(1, 1)  # breaks: no longer has `assertEquals` [runtime]
            self.assertEqual(os.getcwd(), cgi.parse())
    configparser.SafeConfigParser()  # breaks: `configparser.SafeConfigParser`
    import http.client
    http.client.HTTPSConnection("h", key_file="k")  # breaks: passes `key_file`
    if sys.version_info < (3, 12):
        import asyncore  # may_break: guards
"""
OLDER_USER = """
    import collections
    import formatter  # may_break: `formatter`
    collections.Mapping  # may_break: `collections.Mapping`
    collections.OrderedDict
"""


@on_both
def test_an_upgrade_of_python(public, tmp_path, index):
    site = tmp_path / "env/lib/python3.11/site-packages"
    install_into(site, "standard-imghdr", "1", {"imghdr/__init__.py": ""})
    install_into(site, "capped", "1.2", {"capped.py": ""})
    write(site, {"capped-1.2.dist-info/METADATA": "Name: capped\nVersion: 1.2\nRequires-Python: >=3.8,<3.12\n"})
    index.scan(write(tmp_path / "app", {"app.py": PYTHON_USER}), env=tmp_path / "env")
    index.scan(write(tmp_path / "older", {"older.py": OLDER_USER, ".python-version": "3.8"}))
    found = index.impact(to="python==3.13", recheck=index._database.is_local)
    capped, *lines = found
    assert_as_commented(lines, {"app.py": PYTHON_USER, "older.py": OLDER_USER})
    assert (capped.verdict, capped.reason) == ("breaks", "`capped` 1.2 requires Python >=3.8,<3.12")
    assert (found.gaps, public.requests, len(found.notes)) == ((), [], 1)


@pytest.mark.parametrize(
    ("to", "message"),
    [("python>=3.13", "name one version"), ("python==3.7", "3.10 and later"), ("python==3.99", "knows Python up to")],
)
def test_a_python_that_cannot_be_judged_is_refused(index, db, to, message):
    assert message in run("impact", "--to", to, db=db, status=2).stderr


def test_the_page_and_the_assistant_s_tool_show_the_kept_plan(web, project, index):
    publish(web, "steady", "3", WARNS.format("go"))
    scan(index, project, PINS, USER)
    found = index.impact(to=["web==2", "steady==3"], deprecations=True)
    expected = [(row.location, row.verdict, row.fails) for row in found]
    assert [row[1:] for row in expected[-2:]] == [("breaks", "typecheck"), ("deprecated", None)]
    client, url = create_app(index).test_client(), "/upgrade?to=web@2&to=steady@3&deprecations=on"
    assert listed(client, url, "lines", "location", "verdict", "fails") == expected
    assert listed(client, url, "judged", "project", "is_rechecked") == [(project.name, True)]
    assert all(words in client.get(url).text for words in ("Use other, not go.", "brings along tools 2"))
    told = ImpactTool(to="web==2", together_with=["steady==3"], deprecations=True).ask(index)
    assert [(row[2], row[0], row[7]) for row in told.rows] == expected


def test_a_class_inherits_from_the_version_of_its_base_that_comes_along(public, project, index):
    publish(public, "tools", "1", "class Base:\n    def read(self): ...\nclass Reply(Base): ...\ndef quote(): ...")
    publish(public, "tools", "2", "class Reply:\n    def read(self): ...")
    for version in "12":
        publish(public, "web", version, "import tools\nclass Reply(tools.Reply): ...", [f"tools>={version}"])
    publish(public, "addon", "1", "from tools import quote", ["tools<2"])
    scan(index, project, ["web==1", "tools==1", "addon==1"], "import addon, web\nweb.Reply().read()")
    found = index.impact(to="web==2", recheck=False)
    assert (list(found), found.gaps) == ([], ())
    assert f"In {project.name}, addon 1 requires tools<2, and so needs an upgrade too." in found.notes
    assert any(
        "import what the upgrade removes, and may need one too: addon (`tools.quote`)" in it for it in found.notes
    )
    index.scan(install="web==1", current=False)
    assert list(index.impact("web@1", "web@2", recheck=False)) == []
