"""Many caches in one call: folders, manifests and archives."""

import io
import json
import os
import re
import shutil
import tarfile
import zipfile
from datetime import UTC, datetime

import pytest
from support import column, project_rows, records, rows, run
from support.databases import on_both, only_sqlite
from support.mypy_runs import JSON_FILES

from typeindex import InputError
from typeindex.cache import archives
from typeindex.ingest.inputs.manifest import read_manifest
from typeindex.ingest.parallel import task
from typeindex.model.times import parse_time

pytestmark = only_sqlite

V1, V2 = "def f() -> int: return 1", "def f() -> str: return ''"
CURRENT = "SELECT project, return_type FROM functions WHERE fullname = 'm.f' ORDER BY 1"


@pytest.fixture
def fleet(checked, tmp_path):
    for name, source in {"a": V1, "b": V2, "c/deep": V1}.items():
        shutil.copytree(checked(source), tmp_path / "fleet" / name)
    return tmp_path / "fleet"


def statuses(*arguments, **options):
    return [(result["project"], result["status"]) for result in records("ingest", *arguments, **options)]


@pytest.mark.parametrize("jobs", [1, pytest.param(3, marks=on_both)])
def test_a_folder_of_checkouts(fleet, checked, empty_db, jobs):
    for hidden in (".git/x", "node_modules/y", "a/env/lib/z"):
        shutil.copytree(checked(V2), fleet / hidden)
    (fleet / "a/env/pyvenv.cfg").touch()
    (fleet / "bad/.mypy_cache/3.12").mkdir(parents=True)
    (fleet / "bad/.mypy_cache/3.12/m.data.json").write_text("{")
    names = ["fleet/a", "fleet/b", "fleet/bad", "fleet/c/deep"]
    for outcome in ("added", "unchanged"):
        found = statuses(fleet, "absent", "--jobs", jobs, db=empty_db, status=3)
        assert found == [(None, "failed"), *((name, "failed" if "bad" in name else outcome) for name in names)]
    assert [list(row.values()) for row in records("sql", CURRENT, db=empty_db)] == [
        ["fleet/a", "builtins.int"],
        ["fleet/b", "builtins.str"],
        ["fleet/c/deep", "builtins.int"],
    ]
    run("db", "verify", db=empty_db)


def test_one_name_over_several_caches_hides_none(fleet, db):
    result = run("ingest", fleet, "--project", "mono", db=db)
    assert [line.split()[0] for line in result.stdout.splitlines()[2:]] == ["mono/a", "mono/b", "mono/c/deep"]
    assert re.sub(r"after \d+ s", "after N s", result.stderr).splitlines() == [
        "typeindex.batch: 1 of 3: mono/a: added, after N s",
        "typeindex.batch: 2 of 3: mono/b: added, after N s",
        "typeindex.batch: 3 of 3: mono/c/deep: added, after N s",
        "3 added, 0 unchanged, 0 failed.",
    ]


def test_a_project_that_kills_its_process_stops_no_other(fleet, db, monkeypatch):
    real = task.run_job
    monkeypatch.setattr(
        task, "run_job", lambda db, job, *rest: os._exit(9) if job.project.name == "fleet/b" else real(db, job, *rest)
    )
    monkeypatch.setattr("threading.active_count", lambda: 1)  # Forked workers inherit the fault.
    found = dict(statuses(fleet, "--jobs", "2", db=db, status=3))
    assert [name for name, status in found.items() if status == "failed"] == ["fleet/b"]
    assert [project["project"] for project in records("projects", db=db)] == ["fleet/a", "fleet/c/deep"]


def test_a_manifest(fleet, db, index):
    (fleet / "list.csv").write_text(
        "path,project,label,time,owner\n"
        "a,shop,,2024-01-01,us\nb,shop,,2024-06-01\nc\\deep,,v1\nabsent,x\nb,y,,01/02/2024\n,z\n"
    )
    result = run("ingest", "--manifest", "fleet/list.csv", db=db, status=3)
    for message in (
        "line 5: fleet/absent: no such",
        "line 6: '01/02/2024' could be",
        "line 7: it has no usable path",
        "not used: owner",
    ):
        assert message in result.stderr
    run("ingest", "--manifest", "fleet/list.csv", db=db, status=3)
    assert [(s.project, s.label, s.is_current) for s in index.snapshots()] == [
        ("deep", "v1", True),
        ("shop", None, False),
        ("shop", None, True),
    ]
    assert index.snapshots("shop")[0].taken_at == datetime(2024, 1, 1, tzinfo=UTC)
    assert rows(index, CURRENT) == [("deep", "builtins.int"), ("shop", "builtins.str")]


ROWS = [{"path": "a b", "project": "café", "label": "1.10", "time": "2024-03-25"}, {"path": "c,d"}]
MANIFESTS = {
    "plain": 'path,project,label,time\na b,café,1.10,2024-03-25\n"c,d",,,\n'.encode(),
    "excel": 'path,project,label,time\r\na b,café,1.10,3/25/2024 0:00\r\n"c,d",,,\r\n,,,\r\n'.encode("utf-8-sig"),
    "german": "sep=;\r\nPath;Project;Label;Time\r\na b;café;1.10;25.03.2024\r\nc,d;;;\r\n".encode("cp1252"),
    "unicode text": "time\tlabel\tproject\tpath\r\n25 Mar 2024\t1.10\tcafé\ta b\r\n\t\t\tc,d\r\n".encode("utf-16"),
    "title": 'Our fleet,,\n\n path , project , label , time\n a b , café , 1.10 , 2024/03/25\n\n "c,d"'.encode(),
    "jsonl": "\n\n".join(map(json.dumps, ROWS)).replace('"1.10"', "1.10").encode("utf-8-sig"),
    "json": json.dumps(ROWS, indent=2).encode(),
}


@pytest.mark.parametrize("form", MANIFESTS)
def test_manifests_as_people_save_them(tmp_path, form):
    (tmp_path / "list").write_bytes(MANIFESTS[form])
    lines, unknown, _ = read_manifest(tmp_path / "list")
    assert [(line.path.name, line.project, line.label, line.time and parse_time(line.time)) for line in lines] == [
        ("a b", "café", "1.10", datetime(2024, 3, 25, tzinfo=UTC)),
        ("c,d", None, None, None),
    ]
    assert unknown == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,shop\n", "no header row with a `path` column"),
        ("path\n", "it lists no caches"),
        ("path,project\na,b,c\n", "line 2: it has 3 cells"),
        ('{"path": "a"\n[1]\n', "line 1: it is not valid JSON"),
        ("path,time,date\n", "two columns for time"),
    ],
)
def test_a_bad_manifest(tmp_path, text, message):
    (tmp_path / "list").write_text(text)
    assert message in run("ingest", "--manifest", "list", status=2).stderr
    assert os.listdir(tmp_path) == ["list"]


@pytest.mark.parametrize(("kind", "top"), [("zip", ".mypy_cache"), ("gztar", "."), ("xztar", ".mypy_cache")])
def test_an_archive_gives_its_caches_rows(checked, db, kind, top):
    archive = shutil.make_archive("shop", kind, checked(V1) / top)
    run("ingest", checked(V1), "--project", "plain", db=db)
    (result,) = records("ingest", archive, db=db)
    assert (result["project"], result["path"].partition("!")[0]) == ("shop", archive)
    assert project_rows(db, "shop") == project_rows(db, "plain")
    assert statuses(archive, db=db) == [("shop", "unchanged")]


def test_archives_in_a_folder_and_caches_in_an_archive(fleet, checked, db, index, tmp_path):
    shutil.make_archive("uploads/mono", "zip", fleet)
    damaged = shutil.copytree(checked(V1, JSON_FILES), tmp_path / "damaged")
    (damaged / ".mypy_cache/3.13/m.data.json").write_text("")
    shutil.make_archive("uploads/other", "tar", damaged)
    assert [name for name, _ in statuses("uploads", db=db, status=3)] == ["mono/a", "mono/b", "mono/c/deep", "other"]
    assert column(index, "SELECT path FROM problems WHERE severity = 'error'") == [
        f"{tmp_path}/uploads/other.tar!/.mypy_cache/3.13/m.data.json"
    ]


def tar_with(path, *members):
    with tarfile.open(path, "w") as tar:
        for name, link in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname, info.size = (tarfile.SYMTYPE, link, 0) if link else (tarfile.REGTYPE, "", 2)
            tar.addfile(info, io.BytesIO(b"{}"))
    return path


def test_nothing_lands_outside_the_temporary_folder(tmp_path):
    outside, inside = tmp_path / "outside", tmp_path / "inside"
    outside.mkdir()
    with pytest.raises(InputError, match="points outside the archive"):
        archives.unpack(tar_with(tmp_path / "up.tar", ("../outside/a.data.json", None)), inside)
    with zipfile.ZipFile(tmp_path / "up.zip", "w") as zipped:
        zipped.writestr("..\\outside\\a.data.json", "{}")
    with pytest.raises(InputError, match="points outside the archive"):
        archives.unpack(tmp_path / "up.zip", inside)
    with pytest.raises(InputError, match="not a regular file"):
        archives.unpack(tar_with(tmp_path / "link.tar", ("a.data.json", str(outside / "a"))), inside)
    members = [("out", str(outside)), ("out/a.data.json", None), (f"{outside}/b.data.json", None), ("setup.py", None)]
    archives.unpack(tar_with(tmp_path / "through.tar", *members), inside)
    assert os.listdir(outside) == []
    assert sorted(path.name for path in inside.rglob("*") if not path.is_dir()) == ["a.data.json", "b.data.json"]


def test_a_bad_archive(checked, tmp_path, monkeypatch):
    for kind in ("zip", "gztar", "tar"):
        path = tmp_path / shutil.make_archive("cut", kind, checked(V1))
        path.write_bytes(path.read_bytes()[:1024])
        assert f"{path}: cannot unpack it" in run("ingest", path, status=2).stderr
    assert (
        "it holds no mypy cache" in run("ingest", tar_with(tmp_path / "src.tar", ("setup.py", None)), status=2).stderr
    )
    monkeypatch.setattr(archives, "MAX_BYTES", 100_000)
    assert "it holds more than" in run("ingest", shutil.make_archive("big", "zip", checked(V1)), status=2).stderr
    assert not list(tmp_path.glob("typeindex.db*"))
