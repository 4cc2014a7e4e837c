"""Which of an upgrade's lines a diff counts as its own."""

from support.harbour import package
from support.pages import listed, twin
from support.scans import scanned

from typeindex.web.app import create_app

PRIVATE = {"lib/_private.py": "x: int", "lib/py.typed": ""}
VERSIONS = {
    "1.0": {"lib/__init__.py": "def f(a: int, *, old: int = 0, z: int = 0) -> None: ...\nclass C: ...", **PRIVATE},
    "2.0": {"lib/__init__.py": "def f(a: int, *, z: int = 0) -> None: ...\nclass C: ...", **PRIVATE},
    "3.0": {"lib/__init__.py": "def f(a: int) -> None: ...\nclass C:\n    def close(self) -> int: return 1"},
}
APPS = {
    ("early", "1.0"): "import lib\nlib.f(1, old=2)\nlib.f(1, z=2)",
    ("exact", "2.0"): "import lib\nimport lib._private\nclass D(lib.C):\n    def close(self) -> str: return ''",
}


def test_a_diff_keeps_all_lines_on_its_old_side_and_matches_parameters_elsewhere(index, tmp_path):
    for version in ("2.0", "3.0"):
        with scanned(tmp_path / version, VERSIONS[version]) as add:
            add(index, "lib", version)
    for (name, version), source in APPS.items():
        with scanned(tmp_path / name, {"app.py": source}, package("lib", version, VERSIONS[version])) as add:
            add(index, name)
    client = create_app(index).test_client()
    lines = listed(client, "/upgrade?old=lib@2.0&to=lib@3.0&in_diff=on", "lines", "project", "location")
    assert sorted(lines) == [("early", "app.py:3"), ("exact", "app.py:2"), ("exact", "app.py:4")]
    projects = listed(client, "/diff?old=lib@2.0&new=lib@3.0", "projects", "project", "breaks")
    assert sorted(projects) == [("early", 1), ("exact", 2)]
    for side in ("lib@2.0", "lib@3.0"):
        assert twin(client, f"/diff?old={side}&new={side}")["figures"]["affected projects"] == 0


def test_a_diff_has_a_positional_argument_whose_parameter_was_renamed_before(index, tmp_path):
    versions = {"1.0": "a: int, size: int = 0", "2.0": "a: int, length: int = 0", "3.0": "a: int"}
    libs = {name: {"lib/__init__.py": f"def f({it}) -> None: ...", "lib/py.typed": ""} for name, it in versions.items()}
    for version in ("2.0", "3.0"):
        with scanned(tmp_path / version, libs[version]) as add:
            add(index, "lib", version)
    source = "import lib\nlib.f(1, 2)\nlib.f(1, size=2)"
    with scanned(tmp_path / "early", {"app.py": source}, package("lib", "1.0", libs["1.0"])) as add:
        add(index, "early")
    client = create_app(index).test_client()
    assert listed(client, "/upgrade?old=lib@2.0&to=lib@3.0&in_diff=on", "lines", "location") == ["app.py:2"]
