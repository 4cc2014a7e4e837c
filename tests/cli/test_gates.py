"""No gate passes on code that it has not seen. In each project here, a gap hides a real finding."""

import json
import shutil
import threading
from contextlib import ExitStack

import pytest
from support import records, run
from support.dashboards import as_reader
from support.databases import execute, only_sqlite
from support.mypy_runs import JSON_FILES, write
from support.scans import scanned

import typeindex
from typeindex.mcp import tools
from typeindex.mcp.changes import ImpactTool
from typeindex.web.app import create_app

LIB = "def get(url: str, timeout: int = 0) -> None: ...\n"
OLD = {"lib/__init__.py": LIB + "def gone() -> None: ...\n", "lib/extra.py": "def helper() -> None: ...\n"}
NEW = {**OLD, "lib/__init__.py": LIB}
CLEAN = "import lib\ndef fetch() -> None: lib.get('x', timeout=1)\n"
GUILTY = "import lib\ndef fetch(url):\n    lib.get(url)\n    lib.gone()\n"
"""It is not annotated, passes no timeout, and calls what the new version lacks."""
BROKEN = "\ndef ("
SCANS = {
    ("lib", "1"): (OLD, {}),
    ("lib", "broken"): ({**OLD, "lib/extra.py": BROKEN}, {}),
    ("lib", "2"): ({**NEW, "tests/test_lib.py": BROKEN}, {}),
    ("clean", None): ({"app.py": CLEAN + "import absent\n", "native.pyi": "x: int", "space/part.py": ""}, OLD),
    ("seen", None): ({"app.py": CLEAN, "job.py": GUILTY, "tests/test_job.py": "import lib\nlib.gone()\n"}, OLD),
    ("lost", None): ({"app.py": CLEAN, "job.py": GUILTY + BROKEN}, OLD),
    ("lost_test", None): ({"app.py": CLEAN, "tests/test_job.py": GUILTY + BROKEN}, OLD),
    ("bare", None): ({"job.py": GUILTY}, {}),
}
ELSEWHERE = """import sys
if sys.platform == "win32":
    import winonly
    winonly.beep()
if sys.version_info < (3, 8):
    import backport
"""
NO_TIMEOUT = """-- A call has no timeout.
SELECT project, user_fullname FROM calls
WHERE project = :project AND target = 'lib.get'
  AND occurrence_id NOT IN (SELECT occurrence_id FROM call_arguments WHERE parameter = 'timeout')
"""


@pytest.fixture(scope="module")
def scans(tmp_path_factory):
    with ExitStack() as stack:
        yield {key: stack.enter_context(scanned(tmp_path_factory.mktemp("scan"), *SCANS[key])) for key in SCANS}


@pytest.fixture
def fleet(seeded_db, scans, check, tmp_path):
    """`cached` is an ingested cache, and so has no occurrences. `no_meta` also lacks the meta entry of `job`."""

    def fill(index):
        for (project, label), add in scans.items():
            add(index, project, label)
        installed = {f"site-packages/{path}": text for path, text in OLD.items()}
        files = {"job.py": GUILTY, "quiet.py": "# mypy: ignore-errors\nx: int = ''\n", "mypy.ini": "", **installed}
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("MYPYPATH", "site-packages")
            folder = check(tmp_path / "cached", files, JSON_FILES, ("job.py", "quiet.py"))
        index.ingest(folder, project="cached")
        old = shutil.copytree(folder, tmp_path / "old")
        for file in old.glob(".mypy_cache/*/job.meta*.json"):
            file.unlink()
        index.ingest(old, project="no_meta")

    return seeded_db("gates", fill)


@pytest.fixture
def rule(tmp_path):
    return write(tmp_path, {"no-timeout.sql": NO_TIMEOUT}) / "no-timeout.sql"


def blind(*command, db):
    """The gate exits with 3, and passes only if the gaps are accepted. Gives what it said."""
    run(*command, "--allow-incomplete", db=db)
    said = run(*command, db=db, status=3).stderr
    assert "--allow-incomplete accepts" in said
    return said


LOST = "lost lost 1 module (job), so the answer may lack some results. The `problems` view says why."
UNWALKED = "The occurrences of 2 modules (cached) are unknown"
UNFOUND = "mypy did not find lib in bare"


@pytest.mark.parametrize(("project", "gap"), [("lost", LOST), ("cached", UNWALKED), ("bare", UNFOUND)])
def test_check_and_impact_do_not_pass_with_a_gap(fleet, rule, project, gap):
    assert gap in blind("check", rule, "-p", f"project={project}", db=fleet)
    assert gap in blind("impact", "--to", "lib@2", "--project", project, "--fail-on", "breaks", db=fleet)
    assert gap in run("impact", "--to", "lib@2", "--project", project, db=fleet).stderr


@pytest.mark.parametrize(("project", "status"), [("seen", 1), ("clean", 0)])
def test_without_a_gap_the_findings_decide(fleet, rule, project, status):
    """Stubs, namespace packages, other missing packages, other projects and the library's lost test are no gaps."""
    for gate in (
        ("check", rule, "-p", f"project={project}"),
        ("impact", "--to", "lib@2", "--project", project, "--fail-on", "breaks"),
        ("coverage", "--project", project, "--fail-under", "100"),
    ):
        assert "Not all could be judged" not in run(*gate, db=fleet, status=status).stderr


def test_a_finding_comes_before_a_gap_and_both_are_told(fleet):
    said = run("impact", "--to", "lib@2", "--fail-on", "breaks", db=fleet, status=1).stderr
    assert all(part in said for part in (UNFOUND, "lost, lost_test lost 2 modules", "Not all could be judged"))


def test_a_parameter_names_a_package(fleet):
    with typeindex.open(fleet) as index:

        def unfound(function):
            report = index.check(examples=["missing-argument"], parameters={"function": function, "parameter": "x"})
            return [gap.projects for gap in report.gaps if gap.kind == "missing_package"]

        assert (unfound("lib.get"), unfound("absent.f"), unfound("library.get")) == ([("bare",)], [("clean",)], [])


def test_a_rule_for_an_unknown_project_is_an_error(fleet, rule):
    assert "Did you mean seen" in run("check", rule, "-p", "project=sen", db=fleet, status=2).stderr


def test_each_kind_of_fact_that_a_rule_reads(fleet, tmp_path):
    def gate(project, query):
        (tmp_path / "rule.sql").write_text(f"SELECT module FROM {query} AND project = :project")
        return "check", tmp_path / "rule.sql", "-p", f"project={project}"

    assert "The imports of 1 module" in blind(*gate("no_meta", "imports WHERE module = 'job'"), db=fleet)
    assert "The diagnostics of 1 module" in blind(*gate("no_meta", "diagnostics WHERE module = 'job'"), db=fleet)
    assert "The uses of 2 modules" in blind(*gate("cached", "uses_history WHERE used = 'lib.gone'"), db=fleet)
    assert "The source facts of 2" in blind(*gate("cached", "arguments WHERE default_value = '0'"), db=fleet)
    silenced = run(*gate("cached", "diagnostics WHERE module = 'quiet'"), db=fleet).stderr
    assert "The diagnostics of 1 module" in silenced
    assert "told to ignore" in silenced


def test_coverage(fleet):
    gate = ("coverage", "--fail-under", "100", "--project")
    assert LOST in blind(*gate, "lost", db=fleet)
    blind(*gate, "lost_test", db=fleet)
    run(*gate, "lost_test", "--no-tests", db=fleet)
    run(*gate, "lost", "--module", "app", db=fleet)
    run("coverage", "--project", "lost", db=fleet)


def test_diff(fleet):
    """`lib.extra.helper` is gone from a module that cannot be read."""
    gate = ("diff", "lib@1", "lib@broken", "--fail-on", "breaking")
    assert "lib@broken lost 1 module (lib.extra)" in blind(*gate, db=fleet)
    blind("diff", "lib@broken", "lib@1", "--fail-on", "breaking", db=fleet)
    run(*gate, "--module", "lib", db=fleet)
    run("diff", "lib@2", "lib@1", "--fail-on", "breaking", db=fleet)
    assert UNFOUND in blind("diff", "seen", "bare", "--package", "lib", "--fail-on", "breaking", db=fleet)
    blind("impact", "--to", "lib@broken", "--project", "clean", "--fail-on", "breaks", db=fleet)


def test_answers_have_their_gaps_among_their_notes(fleet):
    with typeindex.open(fleet) as index:
        answer = index.impact(to="lib@2", limit=1)
        calls = index.calls("lib.get", scope=typeindex.Scope(["cached", "clean"]))
    assert [(gap.kind, gap.projects) for gap in answer.gaps] == [
        ("lost_module", ("lost", "lost_test")),
        ("missing_facts", ("no_meta",)),
        ("missing_facts", ("cached", "no_meta")),
        ("missing_package", ("bare",)),
    ]
    assert {gap.message for gap in answer.gaps} < set(answer.notes)
    assert [(gap.projects, gap.message in calls.notes) for gap in calls.gaps] == [(("cached",), True)]


def test_the_pages_and_mcp_tell_the_same_gaps(fleet):
    with typeindex.open(as_reader(fleet)) as index:
        client = create_app(index).test_client()

        def page(path):
            return client.get(f"{path}&format=json").json["notes"]

        gaps = index.impact(to="lib@2").gaps
        assert len(gaps) == 4
        reply = tools.call(index, ImpactTool, {"to": "lib@2", "by": "project"}, threading.Event())
        for notes in (page("/upgrade?to=lib@2"), reply.notes):
            assert [gap for gap in gaps if not any(note.startswith(gap.description) for note in notes)] == []
        for path, gap in {
            "/?": "The uses of 4 modules (cached, no_meta) are unknown",
            "/deprecated/lib.gone?project=cached": "The uses of 2 modules (cached) are unknown",
            "/package/lib?": "The imports of 1 module (no_meta) are unknown",
            "/imports?project=no_meta": "The imports of 1 module (no_meta) are unknown",
            "/name/lib.get?view=callers&project=cached": UNWALKED,
            "/diff?old=lib@1&new=lib@broken": "lib@broken lost 1 module (lib.extra)",
            **{f"/{tab}?project=lost": LOST for tab in ("project/lost", "slots", "annotate", "unused", "imports")},
        }.items():
            assert any(note.startswith(gap) for note in page(path)), path


def rule_of(folder, sql):
    return write(folder, {"rule.sql": sql}) / "rule.sql"


@pytest.mark.parametrize("value", ["lib@1", "@1", "seen*", "see%", ""])
@pytest.mark.parametrize("condition", ["project = :project", "project IN (:project)", "lower(project) = :project"])
def test_a_project_that_matches_nothing_is_an_error(fleet, tmp_path, condition, value):
    rule = rule_of(tmp_path, f"SELECT project FROM modules WHERE {condition}")
    assert "project" in run("check", rule, "-p", f"project={value}", db=fleet, status=2).stderr


def test_gaps_are_sought_in_all_projects_unless_the_rule_plainly_chooses(fleet, tmp_path):
    def gate(condition, project):
        rule = rule_of(tmp_path, f"SELECT project FROM modules WHERE module = 'none' AND {condition}")
        return "check", rule, "-p", f"project={project}"

    run(*gate("project LIKE :project", "cl%"), db=fleet)
    run(*gate("project LIKE :project", "zz%"), db=fleet, status=2)
    assert "lost 2 modules" in blind(*gate("project LIKE :project", "lo%"), db=fleet)
    assert "lost_test lost" in blind(*gate("project <> :project", "clean"), db=fleet)
    assert "lost_test lost" in blind(*gate("(:project = '' OR project = :project)", ""), db=fleet)


@pytest.mark.parametrize("pattern", [r"'abs\_ent.%' ESCAPE '\'", "'abs_e%'", "'%s_ent.%'"])
def test_a_pattern_names_a_package(db, indexed, tmp_path, pattern):
    indexed({"app.py": "import abs_ent  # type: ignore"})
    rule = rule_of(tmp_path, f"SELECT fullname FROM functions WHERE return_type LIKE {pattern} AND module = 'app'")
    assert "mypy did not find abs_ent" in blind("check", rule, db=db)


@pytest.mark.parametrize("condition", ["has_secret", "end_line > 500", "doc = 'x'"])
def test_columns_from_sources_need_the_sources(fleet, tmp_path, condition):
    rule = rule_of(tmp_path, f"SELECT fullname FROM symbols WHERE project = :project AND {condition}")
    assert "The source facts of 2" in blind("check", rule, "-p", "project=cached", db=fleet)


def test_what_only_other_platforms_import(index, db, tmp_path):
    """Its imports and its written paths are known, and `--deps` would not fetch it."""
    with scanned(tmp_path, {"app.py": ELSEWHERE}) as add:
        add(index)

    def gate(query):
        return "check", rule_of(tmp_path, f"SELECT module FROM {query}")

    run(*gate("imports WHERE imported IN ('winonly', 'backport') AND module <> 'app'"), db=db)
    run(*gate("occurrences WHERE written_path = 'winonly.crash'"), db=db)
    run(*gate("occurrences WHERE written_path = 'winonly.beep'"), db=db, status=1)
    said = blind(*gate("calls WHERE target = 'winonly.beep'"), db=db)
    assert "occurrences.written_path" in said
    assert "--deps" not in said


def test_an_older_scan(index, db, tmp_path):
    """It neither marked secrets nor read the source beside a stub, and it emptied a file that mypy is to ignore."""
    with scanned(tmp_path, {"native.pyi": "x: int", "ignored.py": ""}) as add:
        add(index)
    queries = {
        "symbols WHERE has_secret": "neither hid nor marked the secrets of app",
        "symbols WHERE value LIKE '%<hidden>%'": "neither hid nor marked the secrets of app",
        "calls": "The occurrences of 1 module (app) are unknown",
        "imports WHERE origin = 'first_party' AND imported = 'os'": "The imports of 1 module (app) are unknown",
    }
    for query in queries:
        run("check", rule_of(tmp_path, f"SELECT module FROM {query}"), db=db)
    execute(db, "UPDATE ti_snapshot SET rules = 'rows=2 facts=2 code=2 mypy=1.19.0'")
    for query, gap in queries.items():
        assert gap in blind("check", rule_of(tmp_path, f"SELECT module FROM {query}"), db=db)
    execute(db, "UPDATE ti_snapshot_module SET code_set_id = NULL")
    assert "app lost 1 module (ignored)" in blind("coverage", "--fail-under", "100", db=db)


def test_a_cache_does_not_show_the_source_beside_a_stub(db, indexed, tmp_path):
    indexed({"app/__init__.pyi": "x: int", "app/__init__.py": "x = eval('1')"}, source=True)
    assert "A stub counts too" in blind("check", rule_of(tmp_path, "SELECT module FROM calls"), db=db)


def test_what_mypy_did_not_reach(index, db, check, tmp_path):
    """What lies beside the package counts only if it is asked about."""
    files = {"app/__init__.py": "", "app/a.py": "x: int", "app/b.py": "def f(x): ...", "setup.py": ""}
    files |= {"app/templates/main.py.jinja": "", "app/node_modules/x.py": ""}
    index.ingest(check(tmp_path / "app", files, JSON_FILES, ("app/a.py",)), source=True)
    gate = ("coverage", "--fail-under", "90")
    assert "mypy did not reach app.b in app," in blind(*gate, db=db)
    assert "mypy did not reach app.b in app," in blind("diff", "app", "app", "--fail-on", "breaking", db=db)
    run(*gate, "--module", "app.a", db=db)
    assert "did not reach setup in" in blind(*gate, "--module", "app.a", "--module", "setup", db=db)


@pytest.mark.stdlib("scanned")
@only_sqlite
def test_a_module_that_links_out_of_the_repository_is_lost(db, tmp_path):
    folder = write(tmp_path / "app", {"pyproject.toml": "", "app.py": "x: int"})
    (folder / "job.py").symlink_to(write(tmp_path, {"outside.py": GUILTY}) / "outside.py")
    run("scan", folder, db=db, status=3)
    assert "app lost 1 module (job.py)" in blind("coverage", "--fail-under", "100", db=db)
    run("scan", folder, "--exclude", "job.py", db=db)
    run("coverage", "--fail-under", "100", db=db)


@only_sqlite
def test_a_removed_module_that_cannot_be_confirmed(index, db, checked, tmp_path):
    for label, files in (("1", OLD), ("2", {"lib/__init__.py": OLD["lib/__init__.py"]})):
        away = shutil.copytree(checked(files) / ".mypy_cache", tmp_path / label / ".mypy_cache")
        index.ingest(away, project="lib", label=label)
    for project, source in (("user", "import lib.extra"), ("other", CLEAN)):
        with scanned(tmp_path / project, {"app.py": source}, OLD) as add:
            add(index, project)
    gate = ("impact", "lib@1", "lib@2", "--fail-on", "breaks", "--project")
    assert "lib lacks lib.extra, which may be removed or only missed" in blind(*gate, "user", db=db)
    run(*gate, "other", db=db)


def test_outgoing_uses_have_a_gap(fleet):
    with typeindex.open(fleet) as index:
        answer = index.uses("job.fetch", outgoing=True, scope=typeindex.Scope(["cached", "seen"]))
    assert [(gap.kind, gap.projects) for gap in answer.gaps] == [("missing_facts", ("cached",))]


def entries(file):
    return [json.loads(line) for line in file.read_text().splitlines()]


@only_sqlite
def test_an_incomplete_answer_drops_no_entry(fleet, rule, tmp_path):
    place = {"project": "lost", "dependent": "job.fetch", "path": "lib.gone", "old": "", "new": "", "verdict": "breaks"}
    for number, (command, name, row) in enumerate(
        [
            (("check", rule, "-p", "project=lost"), "no-timeout", {"project": "lost", "user_fullname": "job.fetch"}),
            (("impact", "--to", "lib@2", "--project", "lost"), "name_removed", place),
            (("diff", "lib@1", "lib@broken"), "name_removed", {"severity": "breaking", "path": "lib.extra.helper"}),
        ]
    ):
        (file := tmp_path / f"{number}.jsonl").write_text(before := json.dumps({"rule": name, "row": row}) + "\n")
        update = (*command, "--baseline", file, "--update-baseline")
        assert "lost 1 module" in run(*update, db=fleet, status=3).stderr
        assert file.read_text() == before
        run(*update, "--allow-incomplete", db=fleet)
        assert before in file.read_text()


@only_sqlite
def test_a_narrowed_check_keeps_the_other_entries(fleet, rule, tmp_path):
    def entry(name, project, user):
        return {"rule": name, "row": {"project": project, "user_fullname": user}}

    others = [entry("no-timeout", "clean", "app.old"), entry("other", "seen", "app.old")]
    (file := tmp_path / "known.jsonl").write_text(
        "\n".join(map(json.dumps, [*others, entry("no-timeout", "seen", "x")]))
    )
    gate = ("check", rule, "-p", "project=seen", "--baseline", file)
    assert "has 1 violation no longer found" in run(*gate, db=fleet, status=1).stderr
    assert "keeps 2 violations" in run(*gate, "--update-baseline", db=fleet).stderr
    assert entries(file) == [others[0], entry("no-timeout", "seen", "job.fetch"), others[1]]


@only_sqlite
@pytest.mark.parametrize(
    ("columns", "condition", "project", "kept"),
    [
        ("project", "project LIKE :project", "se%", ["clean", "elsewhere"]),
        ("project AS repo", "project = :project", "seen", ["clean", "elsewhere"]),
        ("project repo", "true", "seen", ["elsewhere"]),
        ("project || '' AS repo", "true", "seen", ["clean", "elsewhere", "seen"]),
        ("module AS repo", "project = :project", "seen", ["clean", "elsewhere", "seen"]),
        ("project", "project <> :project", "seen", ["clean", "elsewhere", "seen"]),
    ],
)
def test_an_update_drops_only_entries_of_projects_that_it_surely_judged(
    index, db, scans, tmp_path, columns, condition, project, kept
):
    for name in ("clean", "seen"):
        scans[name, None](index, name)
    column = columns.split()[-1]
    known = (json.dumps({"rule": "rule", "row": {column: name}}) for name in ("clean", "elsewhere", "seen"))
    (file := tmp_path / "known.jsonl").write_text("\n".join(known))
    rule = rule_of(tmp_path, f"SELECT {columns} FROM modules WHERE module = 'none' AND {condition}")
    run("check", rule, "-p", f"project={project}", "--baseline", file, "--update-baseline", db=db)
    assert [entry["row"][column] for entry in entries(file)] == kept


def test_a_narrowed_comparison_keeps_the_other_entries(fleet, tmp_path):
    update = ("--baseline", file := tmp_path / "known.jsonl", "--update-baseline")
    run("impact", "--to", "lib@2", "--project", "seen", *update, db=fleet)
    run("diff", "lib@1", "lib@2", *update, db=fleet)
    assert [(each["row"]["path"], each["row"].get("dependent", "").rpartition(".")[2]) for each in entries(file)] == [
        ("lib.gone", "fetch"),
        ("lib.gone", "test_job"),
        ("lib.gone", ""),
    ]
    whole = file.read_text()
    for narrowed in (
        ("impact", "--to", "lib@2", "--project", "clean"),
        ("impact", "--to", "lib@2", "--project", "seen", "--no-tests"),
        ("impact", "--to", "lib@2", "--project", "seen", "--module", "lib.extra"),
        ("diff", "lib@1", "lib@2", "--module", "lib.extra"),
    ):
        assert records(*narrowed, *update, db=fleet) == []
        assert file.read_text() == whole
    run("impact", "--to", "lib@1", "--project", "seen", *update, db=fleet)
    run("diff", "lib@1", "lib@1", *update, db=fleet)
    assert entries(file) == []
