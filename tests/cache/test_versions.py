"""Caches of the zoo from real releases of mypy, against one golden text and the explained differences."""

import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import ROOT, column, golden, rows, run
from support.databases import only_sqlite

import typeindex
from typeindex.cache import versions
from typeindex.cache.binary import layouts

pytestmark = only_sqlite

SCRIPT = runpy.run_path(str(ROOT / "scripts/build_zoo.py"))
BUILDS = {build.name: build for build in SCRIPT["BUILDS"]}
REFUSED = ("0.610", "1.18.2-binary")
READABLE = [name for name in BUILDS if name not in REFUSED]
BINARY = [name for name in READABLE if "binary" in name or (golden.release(name) >= (1, 20) and "json" not in name)]


def golden_lines(build):
    """Those of the modules that this build can check."""
    modules = {"zoo"}
    for source in (ROOT / "tests/zoo").rglob("*.py*"):
        path = source.relative_to(ROOT / "tests")
        if path.suffix != ".pyc" and SCRIPT["can_check"](BUILDS[build], path):
            modules.add(".".join(path.with_suffix("").parts).removesuffix(".__init__"))
    everything = golden.golden()
    return golden.flat({module: everything[module] for module in modules})


def expected(build):
    """The lines, and the edits that changed any."""
    lines, used = golden_lines(build), set()
    for difference in golden.differences():
        for edit in golden.edits(difference) if golden.covers(difference, build) else ():
            before, lines = lines, golden.edited(lines, *edit)
            if lines != before:
                used.add(edit)
    return lines, used


def entries(folder, suffix):
    """The content of a cache's files or rows, by name."""
    found = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob(f"*{suffix}")}
    for path in folder.rglob("cache*.db"):
        with closing(sqlite3.connect(path)) as store:
            found.update(store.execute("SELECT path, data FROM files2 WHERE path LIKE ?", [f"%{suffix}"]))
    assert found
    return found


def loose_data(build, suffix):
    """The data entries as files whose names tell nothing."""
    paths = []
    for number, data in enumerate(entries(golden.unpack(build, Path("cache")), suffix).values()):
        paths.append(Path(f"upload{number}"))
        paths[-1].write_bytes(data)
    return paths


@pytest.fixture
def matrix(shared_db, tmp_path):
    def fill(index):
        for build in READABLE:
            index.ingest(golden.unpack(build, tmp_path / build), project=build)

    with typeindex.open(shared_db("versions", fill)) as index:
        yield index


@pytest.mark.parametrize("build", READABLE)
def test_a_release_gives_the_golden_rows(matrix, build):
    assert golden.flat(golden.describe(matrix, build)) == expected(build)[0]
    query = "SELECT DISTINCT mypy_version, has_imports, has_diagnostics FROM modules WHERE project = :build"
    assert rows(matrix, query, build=build) == [(BUILDS[build].mypy, True, golden.release(build) >= (1, 19))]
    # The archives leave out the standard library.
    query = "SELECT DISTINCT code FROM problems WHERE project = :build"
    assert column(matrix, query, build=build) == ["missing_dependency"]


def test_the_golden_text_is_that_of_the_present_sources(zoo_index):
    found = golden.describe(zoo_index, "zoo")
    assert golden.text(found) == (golden.DATA / "golden.txt").read_text("utf-8")


def test_every_difference_is_explained_and_used():
    used = {build: expected(build)[1] for build in READABLE}
    for difference in golden.differences():
        assert difference.keys() <= {"mypy", "why", "drop", "replace"}
        assert difference["why"].endswith(".")
        assert set(difference["mypy"]) <= {build.mypy for build in BUILDS.values()}
        edits = set(golden.edits(difference))
        uses = [edits & used[build] for build in READABLE if golden.covers(difference, build)]
        assert uses, difference
        assert all(uses), difference
        assert set.union(*uses) == edits, difference


def test_the_archives_cover_every_layout_and_name_no_machine(tmp_path):
    assert {path.name.removesuffix(".tar.xz") for path in golden.DATA.glob("*.xz")} == BUILDS.keys()
    assert max(map(golden.release, BUILDS))[:2] == versions.NEWEST
    folders = {build: golden.unpack(build, tmp_path / build) for build in BUILDS}
    numbers = {meta[1] for build in BINARY for meta in entries(folders[build], ".meta.ff").values()}
    assert numbers == layouts.RELEASES.keys()
    for path in filter(Path.is_file, tmp_path.rglob("*")):
        assert not any(root in path.read_bytes() for root in (b"/tmp/", b"/home/", b"/root/", b"/Users/")), path


@pytest.mark.parametrize("build", BINARY)
def test_binary_data_without_meta_is_read_by_its_shape(empty_db, build):
    run("ingest", *loose_data(build, ".data.ff"), "--project", "loose", db=empty_db)
    from_data = [line for line in expected(build)[0] if line.split()[1] not in ("import", "diagnostic")]
    with typeindex.open(empty_db) as index:
        assert golden.flat(golden.describe(index, "loose")) == from_data


@pytest.mark.parametrize("has_meta", [True, False])
@pytest.mark.parametrize(
    ("build", "suffix", "words"),
    [
        ("0.610", ".data.json", ["mypy 0.610", "from mypy 0.620 on", "run a newer mypy"]),
        ("1.18.2-binary", ".data.ff", ["mypy 1.18", "without --fixed-format-cache", "1.19 or later"]),
    ],
)
def test_a_refusal_names_the_version_and_the_way_out(empty_db, build, suffix, words, has_meta):
    if has_meta:
        path = golden.unpack(build, Path("cache"))
    else:
        # Only a module with an alias, like the largest here, shows that it is older than 0.620.
        path = max(loose_data(build, suffix), key=lambda path: path.stat().st_size)
    message = run("ingest", path, db=empty_db, status=2).stderr
    assert [word for word in words if word not in message] == [], message
