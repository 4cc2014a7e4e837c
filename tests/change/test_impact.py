from contextlib import ExitStack

import pytest
from support import run
from support.scans import scanned

import typeindex

OLD_LIBRARY = """
    class Client:
        def __init__(self, proxies: str = "") -> None: ...
        def get(self) -> int: return 1
    class Kind:
        def describe(self) -> str: return ""
    class Gone: ...
    def stable() -> None: ...
"""
NEW_LIBRARY = (
    OLD_LIBRARY.replace(', proxies: str = ""', "")
    .replace("describe(self)", "describe(self, ctx: int)")
    .replace("class Gone: ...", "")
)
APPS = {
    "caller": "import lib\ndef main() -> None:\n  lib.Client(proxies='x')",
    "heir": "import lib\nclass Plain(lib.Kind): ...\nclass Own(lib.Kind):\n  def describe(self) -> str: return ''",
    "holder": "import lib.extra\nfrom lib import Gone\ndef f(x: Gone) -> None: ...",
    "bystander": "import lib\ndef main(client: lib.Client) -> int:\n  lib.stable()\n  return client.get()",
}
OLD_FILES = {"lib/__init__.py": OLD_LIBRARY, "lib/extra.py": ""}


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with ExitStack() as stack:
        yield {
            name: stack.enter_context(scanned(tmp_path_factory.mktemp(name), {"app.py": source}, OLD_FILES))
            for name, source in APPS.items()
        }


@pytest.fixture
def fleet_db(seeded_db, checked, scans):
    def fill(index):
        index.ingest(checked(OLD_FILES), project="lib", label="1")
        index.ingest(checked({"lib/__init__.py": NEW_LIBRARY}), project="lib", label="2")
        for name, add in scans.items():
            add(index, name)
        index.ingest(checked({**OLD_FILES, "app.py": "from lib import Client\n" + APPS["caller"]}), project="cached")

    return seeded_db("impact", fill)


def test_impact(fleet_db):
    with typeindex.open(fleet_db) as index:
        found = index.impact("lib@1", "lib@2")
    assert [(*item.projects, item.dependent, item.evidence, item.path) for item in found] == [
        ("cached", "app", "imports", "lib.Client.__init__"),
        ("caller", "app.main", "uses", "lib.Client.__init__"),
        ("heir", "app.Own.describe", "overrides", "lib.Kind.describe"),
        ("holder", "app", "imports", "lib.extra"),
        ("holder", "app", "imports", "lib.Gone"),
    ]
    assert found[1].location == "app.py:3"
    result = run("impact", "lib@1", "lib@2", "--project", "cached", "--project", "bystander", db=fleet_db)
    assert "The occurrences of 3 modules (cached) are unknown" in result.stderr
    assert "1 project affected." in result.stderr


def test_impact_keeps_a_dependent_that_is_named_like_a_module_of_the_library_s_project(indexed):
    old = {"lib/__init__.py": "def f(): ...", "lib/cli.py": "from lib import f", "main.py": "import lib"}
    indexed(old, project="lib", label="1")
    indexed({**old, "lib/__init__.py": "", "lib/cli.py": ""}, project="lib", label="2")
    index = indexed({**old, "main.py": "from lib import f"}, project="vendoring")
    found = index.impact("lib@1", "lib@2")
    assert {(*item.projects, item.dependent, item.path) for item in found} == {("vendoring", "main", "lib.f")}
