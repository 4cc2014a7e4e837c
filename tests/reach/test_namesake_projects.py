"""Projects that share modules and names, as forks do. `reach` gives each the rows that it gets alone."""

import pytest
from support.scans import scanned

import typeindex
from typeindex import Scope

SINKS = ("unnamed", "overriding", "read", "kept", "handled", "mixed", "fitting", "computed")
BASE = "class Base:\n    def start(self) -> None: ...\n"
SHARED = {
    "sinks.py": "".join(f"def {name}() -> None: ...\n" for name in SINKS),
    "parts.py": """
        from typing import Protocol
        import sinks
        from base import Base
        class Quiet:
            def run(self) -> None: sinks.unnamed()
        class Job(Base):
            def start(self) -> None: sinks.overriding()
        def restart(job: Job) -> None: job.start()
        class Engine:
            def turn(self) -> None: ...
        class Crank(Engine):
            def turn(self) -> None: sinks.mixed()
        def wind(crank: Crank) -> None: crank.turn()
        class Drains(Protocol):
            def drain(self) -> None: ...
        def flush(it: Drains) -> None: it.drain()
        class Part: ...
        def call(part: Part, name: str) -> None: getattr(part, name)()
    """,
    "jobs.py": "import sinks\ndef work() -> None: sinks.kept()\n",
}
TOOLS = """
    import parts, sinks
    class Pipe({}):
        def drain(self) -> None: sinks.fitting()
    class Thing({}):
        def go(self) -> None: sinks.computed()
"""
PLAIN = {
    **SHARED,
    "tools.py": TOOLS.format("object", "object"),
    "box.py": "import sinks\nclass Box:\n    @property\n    def size(self) -> None: sinks.read()\n",
    "views.py": "import sinks\nclass Page:\n    def get(self, key): sinks.handled()\n",
    "test_it.py": """
        import box, parts
        def test_unnamed(): print(parts.Quiet())
        def test_overriding(): print(parts.Job())
        def test_read(it: box.Box): it.size
        def test_handled(it): it.get("key")
        class Toy(parts.Engine): ...
        def test_mixed(it: Toy): it.turn()
        def test_fitting(it): parts.flush(it)
        def test_computed(): parts.call(parts.Part(), "x")
    """,
    "table.py": "import jobs\nprint(jobs.work)\n",
}
FORK = {
    **SHARED,
    "tools.py": TOOLS.format("parts.Drains", "parts.Part"),
    "base.py": BASE,
    "box.py": "class Box:\n    def size(self) -> None: ...\n",
    "views.py": """
        import flask.views
        class Page(flask.views.MethodView):
            def get(self): ...
        app = flask.Flask(__name__)
        app.add_url_rule("/", view_func=Page.as_view("page"))
    """,
    "test_it.py": """
        import parts
        def test_unnamed(): parts.Quiet().run()
        class Toy(parts.Crank): ...
    """,
    "pyproject.toml": '[project]\nname = "fork"\nversion = "1"\n[project.scripts]\nwork = "jobs:work"\n',
}


@pytest.fixture
def forks(seeded_db, tmp_path):
    def fill(index):
        with scanned(tmp_path / "fork", FORK) as add:
            add(index, "fork")
        with scanned(tmp_path / "plain", PLAIN, {"base.py": BASE}) as add:
            add(index, "plain")

    return seeded_db("forks", fill)


def test_no_project_changes_the_rows_of_another(forks):
    def starts(sink, project, asked):
        rows = index.reach(f"sinks.{sink}", scope=Scope(projects=asked))
        return [(row.fullname, row.is_certain, row.steps) for row in rows if project in row.projects]

    with typeindex.open(forks) as index:
        both = ["fork", "plain"]
        together = {(sink, project): starts(sink, project, both) for sink in SINKS for project in both}
        assert together == {(sink, project): starts(sink, project, [project]) for sink, project in together}
    assert {key: [row[:2] for row in rows] for key, rows in together.items() if rows} == {
        ("unnamed", "fork"): [("test_it.test_unnamed", True)],
        ("unnamed", "plain"): [("test_it.test_unnamed", False)],
        ("overriding", "plain"): [("test_it.test_overriding", False)],
        ("read", "plain"): [("test_it.test_read", True)],
        ("kept", "fork"): [("jobs.work", True)],
        ("kept", "plain"): [("table", False)],
        ("handled", "plain"): [("test_it.test_handled", False)],
        ("fitting", "plain"): [("test_it.test_fitting", False)],
        ("computed", "fork"): [("tools", False)],
    }


def test_a_name_to_start_from_may_be_an_entry_point_in_only_one_project(forks):
    with typeindex.open(forks) as index:
        rows = index.reach("sinks.kept", from_=["jobs.work"])
    assert [(row.kind, row.projects) for row in rows] == [("definition", ("plain",)), ("script", ("fork",))]
