"""A failure that may pass is no answer: last time's versions serve, with a note, or the project fails."""

import errno
import shutil
import time
from pathlib import Path

import pytest
from support import records, rows, run
from support.databases import only_sqlite
from support.indexes import a_day_passes, make_wheel, versions
from support.mypy_runs import write

from typeindex.errors import InputError


def disk_fills(monkeypatch, suffix):
    real = Path.open

    def full(path, mode="r", *arguments, **options):
        if "w" in mode and path.suffix == suffix:
            return real(Path("/dev/full"), mode, 0) if Path("/dev/full").exists() else fail()
        return real(path, mode, *arguments, **options)

    def fail():
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "open", full)


OUTAGES = {
    "500": ("fault", 500, "answered 500 Internal Server Error"),
    "429": ("fault", 429, "answered 429"),
    "403": ("fault", 403, "answered 403"),
    "maintenance": ("fault", "maintenance", "notice of maintenance"),
    "hang up": ("fault", "hang up", "connection to the index 127.0.0.1"),
    "silence": ("fault", "silence", "timed out"),
    "refused": (None, None, "Connection refused"),
    "files: 503": ("file_fault", 503, "answered 503"),
    "files: 404": ("file_fault", 404, "answered 404 Not Found for lib-2"),
    "files: maintenance": ("file_fault", "maintenance", "sent something else for lib-2"),
    "files: maintenance, no hashes": ("file_fault", "maintenance", "sent something else for lib-2"),
    "files: cut short": ("file_fault", "cut short", "connection to the index"),
    "disk: download": (None, ".whl", "no space is left"),
    "disk: unpacking": (None, ".py", "no space is left"),
}


def break_down(server, monkeypatch, outage):
    """Gives the words that name the cause."""
    attribute, value, words = OUTAGES[outage]
    server.is_html = "no hashes" in outage
    monkeypatch.setenv("PIP_TIMEOUT", "0.2" if outage == "silence" else "10")
    if attribute:
        setattr(server, attribute, value)
    elif value:
        disk_fills(monkeypatch, value)
    else:
        server.close()
    return words


@pytest.mark.parametrize("outage", OUTAGES)
def test_last_times_versions_serve_and_without_them_the_project_fails(public, fetch, cache, monkeypatch, outage):
    public.publish("lib", "1", files={"lib.py": "x = 1"})
    before = fetch("lib")
    public.publish("lib", "2", files={"lib.py": "x = 2"})
    a_day_passes(cache)
    with monkeypatch.context() as patch:
        words = break_down(public, patch, outage)
        during = fetch({})
        assert (during.sites, during.packages, during.problems) == (before.sites, before.packages, ())
        assert (words in during.notes[-1], "fetched last time" in during.notes[-1]) == (True, True)
        shutil.rmtree(cache / "wheels")
        with pytest.raises(InputError, match=f"cannot be fetched now, so it was not scanned: .*{words}"):
            fetch({})
    if outage != "refused":  # Nothing of the failure was remembered.
        public.fault = public.file_fault = None
        assert versions(fetch({})) == {"lib": "2"}


def test_a_moments_failure_is_tried_again(public, fetch, monkeypatch):
    class Recovering(list):
        def append(self, path):
            public.fault = None if self else 503
            super().append(path)

    public.publish("lib", "1")
    public.requests = Recovering()
    monkeypatch.setenv("PIP_RETRIES", "1")
    assert versions(fetch("lib")) == {"lib": "1"}


def test_other_requirements_are_met_from_the_store_in_an_outage(public, fetch, cache):
    public.publish("top", "1", ["below"])
    public.publish("below", "1")
    fetch("top")
    a_day_passes(cache)
    public.fault = 500
    found = fetch("top==1")
    assert (versions(found), "answered 500" in found.notes[-1]) == ({"top": "1", "below": "1"}, True)


def test_a_public_package_does_not_stand_in_while_the_private_index_is_down(public, private, fetch, monkeypatch):
    public.publish("core", "9")
    private.fault = 502
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url.replace("://", "://me:hunter2@"))
    with pytest.raises(InputError, match="answered 502") as raised:
        fetch("core")
    assert "hunter2" not in str(raised.value)


def test_what_no_index_lists_any_more_is_kept(public, fetch, cache):
    public.publish("a", "1", ["b"])
    public.publish("b", "1")
    fetch("a")
    a_day_passes(cache)
    public.fault = 404
    found = fetch("a")
    assert (versions(found), "no index lists a, b any more" in found.notes[-1]) == ({"a": "1", "b": "1"}, True)


def test_an_index_that_knows_nothing_is_not_believed_for_long(public, fetch, cache):
    for name in ("lib", "six", "new"):
        public.publish(name, "1")
    fetch("lib\nsix==1")
    a_day_passes(cache)
    public.fault = 404
    assert versions(fetch("six==1\nlib\nnew")) == {"lib": "1", "six": "1"}
    assert versions(fetch("new")) == {}
    public.fault = None
    assert [len(versions(fetch(text))) for text in ("new", "six==1\nlib\nnew")] == [1, 3]


def test_a_folder_of_links_that_has_gone_is_an_outage(public, fetch, tmp_path, monkeypatch):
    public.publish("core", "0.1")
    make_wheel(tmp_path / "links", "core", "5")
    monkeypatch.setenv("PIP_FIND_LINKS", f"{tmp_path / 'links'} {tmp_path / 'never-there'}")
    fetch("core")
    (tmp_path / "links").rename(tmp_path / "unmounted")
    found = fetch("core")
    assert (versions(found), "links, which pip's configuration names, is missing" in found.notes[-1]) == (
        {"core": "5"},
        True,
    )


def test_the_time_limit_holds_for_a_silent_index(public, fetch):
    public.fault = "silence"
    with pytest.raises(InputError, match="time limit"):
        fetch("a", deadline=time.monotonic() + 0.3)


@only_sqlite
def test_a_nightly_scan_leaves_every_answer_as_it_was(public, project, cache, db, index, tmp_path):
    public.publish("lib", "1", files={"lib.py": "def run() -> int: ..."})
    write(project, {"requirements.txt": "lib", "app.py": "import lib\nlib.run()"})
    write(tmp_path, {"plain/plain.py": ""})
    (tmp_path / "fleet.csv").write_text("path\nproject\nplain\n")
    nightly = ("scan", "--manifest", "fleet.csv", "--deps", "--jobs", "1")

    def answers():
        queries = ("SELECT * FROM dependencies", "SELECT project, target FROM calls")
        with index.sql("SELECT * FROM snapshots ORDER BY snapshot_id") as found:
            snapshots = [dict(zip(found.columns, row, strict=True)) | {"last_seen_at": None} for row in found]
        return [snapshots, *(sorted(rows(index, query)) for query in queries)]

    run(*nightly, db=db)
    before = answers()
    assert before[2] == [("project", "lib.run")]
    a_day_passes(cache)
    public.fault = 500
    result = run(*nightly, db=db)
    assert ("answered 500" in result.stderr, answers()) == (True, before)

    for fault, words in ((500, "answered 500"), (404, "no index has lib any more")):
        public.fault = fault
        shutil.rmtree(cache / "wheels")
        shutil.rmtree(cache / "answers")
        failed, other = records(*nightly, db=db, status=3)
        assert (failed["status"], other["status"], answers()) == ("failed", "unchanged", before)
        assert words in failed["message"]
    assert records(*nightly, "--replace", db=db)[0]["status"] == "added"


@only_sqlite
@pytest.mark.parametrize(
    ("files", "namesake", "cause"),
    [
        ({"requirements.txt": "-i {url}\ncore==1"}, "9", "which pip's configuration does not name"),
        ({"requirements.txt": "core==1\nplain"}, "9", "core can no longer be had as the project asks for it (no index"),
        ({"requirements.txt": "plain", "requirements-dev.txt": "core==1"}, "9", "core can no longer be had"),
        ({"requirements.txt": "core==1\n  # via top\ntop==1\n  # via -r x.in"}, "9", "core can no longer be had"),
        ({"requirements.txt": "top"}, "0.1", "no index lists core 1 any more (the newest is 0.1)"),
        ({"requirements.txt": "core\nplain"}, "0.1", "no index lists core 1 any more (the newest is 0.1)"),
    ],
    ids=["its index is not configured", "pinned", "for development", "in a lock", "pinned by a package", "not pinned"],
)
def test_a_snapshot_stays_if_only_a_namesake_is_left(
    public, private, project, cache, db, index, monkeypatch, files, namesake, cause
):
    private.publish("core", "1")
    public.publish("core", namesake)
    public.publish("top", "1", ["core==1"])
    public.publish("plain", "1")
    write(project, {name: text.format(url=private.url) for name, text in files.items()} | {"app.py": "import core"})
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    run("scan", "project", "--deps", db=db)
    if "{url}" in files["requirements.txt"]:
        monkeypatch.delenv("PIP_EXTRA_INDEX_URL")
    private.fault = 404
    shutil.rmtree(cache / "wheels")
    shutil.rmtree(cache / "answers")
    assert cause in run("scan", "project", "--deps", db=db, status=2).stderr
    assert rows(index, "SELECT version FROM dependencies WHERE name = 'core'") == [("1",)]


@pytest.mark.parametrize(
    ("before", "after", "version"),
    [
        ("top==1\ncore; sys_platform == 'none'", "top==2\ncore; sys_platform == 'none'", None),
        ("core", "-i {url}\ncore", "1"),
    ],
    ids=["nothing needs it any more", "it moves to its own index"],
)
def test_a_change_of_the_project_is_no_loss(public, private, project, db, index, monkeypatch, before, after, version):
    public.publish("top", "1", ["core"])
    public.publish("top", "2")
    public.publish("core", "9")
    private.publish("core", "1")
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", private.url)
    for text in (before, after):
        write(project, {"requirements.txt": text.format(url=private.url), "app.py": "import core"})
        run("scan", "project", "--deps", db=db)
    assert rows(index, "SELECT version FROM dependencies WHERE name = 'core'") == [(version,)]


def test_a_snapshot_stays_if_its_requirements_can_no_longer_be_read(public, project, db, index):
    public.publish("lib", "1")
    write(project, {"requirements.txt": "lib", "app.py": "import lib"})
    run("scan", "project", "--deps", db=db)
    (project / "requirements.txt").write_text("lib", "utf-16-le")
    message = " ".join(run("scan", "project", "--deps", db=db, status=2).stderr.split())
    assert "requirements.txt can no longer be read (it is damaged, or is UTF-16 without a byte order mark" in message
    assert rows(index, "SELECT name, version FROM dependencies") == [("lib", "1")]


NEEDS_LIB = "project.dependencies = ['lib']"
LOCKS_LIB = "packages = [{name = 'lib', version = '1'}]"
MERGE_MARKER = "\n<<<<<<< HEAD"


@only_sqlite
@pytest.mark.parametrize(
    ("files", "broken"),
    [
        ({"pyproject.toml": NEEDS_LIB, "requirements-dev.txt": "tool"}, "pyproject.toml"),
        ({"pyproject.toml": NEEDS_LIB, "pylock.toml": LOCKS_LIB}, "pylock.toml"),
        ({"pyproject.toml": NEEDS_LIB, "pylock.toml": LOCKS_LIB}, "pyproject.toml"),
        ({"pyproject.toml": NEEDS_LIB, "uv.toml": "constraint-dependencies = ['lib<2']"}, "uv.toml"),
    ],
)
def test_a_snapshot_stays_if_a_broken_file_would_change_some_of_its_packages(public, project, db, index, files, broken):
    for name, version in (("lib", "1"), ("lib", "2"), ("tool", "1")):
        public.publish(name, version)
    write(project, {"app.py": "import lib", **files})
    run("scan", "project", "--deps", db=db)
    before = rows(index, "SELECT name, version, source FROM dependencies")
    write(project, {broken: files[broken] + MERGE_MARKER})
    message = " ".join(run("scan", "project", "--deps", db=db, status=2).stderr.split())
    assert f"{broken} can no longer be read (it is not valid TOML" in message
    assert "and so lib would change." in message
    assert rows(index, "SELECT name, version, source FROM dependencies") == before


@only_sqlite
def test_a_file_with_one_fault_less_is_scanned(public, project, db, index):
    public.publish("lib", "1")
    public.publish("lib", "2")
    for text in ("%bad\nx >>= 1\nlib==1\n", "x >>= 1\nlib==2\n"):
        write(project, {"app.py": "import lib", "requirements.txt": text})
        run("scan", "project", "--deps", db=db)
    assert rows(index, "SELECT name, version FROM dependencies") == [("lib", "2")]


@only_sqlite
@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ({"pyproject.toml": NEEDS_LIB}, {"uv.lock": "source = 'ours'" + MERGE_MARKER}, "(uv.lock is damaged)"),
        ({"requirements.txt": "lib"}, {"requirements.txt": "oid sha256:0"}, "(line 1 is not a requirement"),
        (
            {"setup.py": "setup(install_requires=['lib'])"},
            {"setup.py": "setup(install_requires=listed())"},
            "(line 1 leaves dependencies to code",
        ),
        (
            {"setup.py": "setup(install_requires=['lib'] + more())"},
            {"setup.py": "setup(install_requires=['lib'] + more())" + MERGE_MARKER},
            "(line 2 is not valid Python 3",
        ),
        ({"requirements.txt": "%bad\nlib\n"}, {"requirements.txt": "%bad\nlib >>= 1\n"}, "(line 2 "),
    ],
    ids=["a new file", "a bad line", "code", "a second fault", "a fault below an old one"],
)
def test_no_other_fault_of_a_file_empties_a_snapshot(public, project, db, index, before, after, cause):
    public.publish("lib", "1")
    write(project, {"app.py": "import lib", **before})
    run("scan", "project", "--deps", db=db)
    write(project, after)
    assert cause in " ".join(run("scan", "project", "--deps", db=db, status=2).stderr.split())
    assert rows(index, "SELECT name, version FROM dependencies") == [("lib", "1")]


@only_sqlite
@pytest.mark.parametrize("now", [[], [("lib", "2")]], ids=["dropped", "upgraded"])
def test_a_file_that_was_never_read_does_not_hold_up_a_change(public, project, db, index, now):
    public.publish("lib", "1")
    public.publish("lib", "2")
    fixture = {"tests/data/app.py": "", "tests/data/pyproject.toml": "[["}
    write(project, {"app.py": "import lib", "requirements.txt": "lib==1", **fixture})
    run("scan", "project", "--deps", db=db)
    template = {
        "template/app.py": "",
        "template/pyproject.toml": "{% if path %}",
        "requirements-dev.txt": "-r mine.txt",
    }
    write(project, {"requirements.txt": "".join(f"{name}=={version}" for name, version in now), **template})
    run("scan", "project", "--deps", db=db)
    assert rows(index, "SELECT name, version FROM dependencies WHERE source IS NOT NULL") == now


@only_sqlite
def test_a_package_that_the_user_gives_up_is_no_loss(public, project, db, index):
    public.publish("lib", "1", python=">=3.12")
    write(project, {"pyproject.toml": "project.dependencies = ['lib']", "app.py": "import lib"})

    def version(python):
        run("scan", "project", "--deps", "--python", python, db=db)
        return rows(index, "SELECT version FROM dependencies WHERE name = 'lib'")

    assert [version(python) for python in ("3.12", "3.11", "3.12")] == [[("1",)], [(None,)], [("1",)]]
    write(project, {"pyproject.toml": "project.dependencies = ['lib']\ntool.uv.sources.lib.git = 'file:///lib'"})
    assert version("3.12") == [(None,)]
