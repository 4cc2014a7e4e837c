"""`find`, and the commands that look at one name."""

import inspect
import os
import runpy
import subprocess

import pytest
from support import COMMAND, records, run
from support.databases import only_sqlite

from typeindex import Scope

FAMILY = """
    class Root:
        size = 1
        def run(self) -> None: ...
        def stop(self) -> None: ...
    class Left(Root):
        def run(self) -> None: ...
    class Right(Root):
        def run(self) -> None: ...
        def stop(self) -> None: ...
    class Mixin:
        def run(self) -> None: ...
    class Both(Left, Right): ...
    class Mixed(Mixin, Root): ...
    class Leaf(Both):
        size = 2
    class Unrelated:
        def run(self) -> None: ...
"""
OWN = Scope(origins=["first_party"])


def test_inheritance_agrees_with_python_itself(indexed, checked):
    index = indexed(FAMILY)
    classes = {
        name: found
        for name, found in runpy.run_path(str(checked(FAMILY) / "m.py"), run_name="m").items()
        if inspect.isclass(found)
    }

    def full(class_):
        return f"{class_.__module__}.{class_.__name__}"

    def owner(class_, name):
        return full(next(step for step in class_.__mro__ if name in vars(step)))

    assert len(classes) == 8
    for name, class_ in classes.items():
        heirs = [other for other in classes.values() if issubclass(other, class_) and other is not class_]
        assert [step.fullname for step in index.mro(name)] == [full(step) for step in class_.__mro__]
        assert [found.fullname for found in index.subclasses(name)] == sorted(map(full, heirs))
        own = [member for member in dir(class_) if not member.startswith("__")]
        assert [(m.name, m.defined_in) for m in index.members(name, scope=OWN)] == [(m, owner(class_, m)) for m in own]
        for member in own:
            expected = sorted(
                {f"{owner(heir, member)}.{member}" for heir in heirs} - {f"{owner(class_, member)}.{member}"}
            )
            assert [found.fullname for found in index.overrides(f"m.{name}.{member}")] == expected


def test_subclasses_as_a_tree(indexed, db):
    indexed(FAMILY)
    assert run("subclasses", "Root", "--tree", db=db).stdout.splitlines() == [
        "m.Root",
        "├── m.Left",
        "│   └── m.Both",
        "│       └── m.Leaf",
        "├── m.Mixed",
        "└── m.Right",
    ]


def test_hierarchies_differ_by_snapshot(indexed, db):
    app = "import lib\nclass C(lib.B): ..."
    indexed({"app.py": app, "lib.py": "class A:\n  x = 1\nclass B(A): ..."}, project="one")
    index = indexed({"app.py": app, "lib.py": "class A:\n  x = 1\nclass B:\n  y = ''"}, project="two")
    assert [(s.fullname, s.projects) for s in index.subclasses("lib.A")] == [("app.C", ("one",)), ("lib.B", ("one",))]
    assert [(m.name, m.projects) for m in index.members("app.C", scope=OWN)] == [("x", ("one",)), ("y", ("two",))]
    assert [d.projects for d in index.show("lib.B")] == [("one",), ("two",)]
    assert [d.projects for d in index.show("lib.A")] == [("one", "two")]


def test_what_is_unknown_is_said(zoo_db, zoo, db):
    assert "a base that mypy could not find" in run("members", "Remote", db=zoo_db).stderr
    run("ingest", zoo(("--no-sqlite-cache",)) / ".mypy_cache/3.13/zoo/classes.data.ff", db=db)
    assert "abc.ABC, builtins.object are missing" in run("members", "Linear", db=db).stderr
    assert records("mro", "Linear", db=db)[-1]["fullname"] == "builtins.object"
    assert len(records("subclasses", "zoo.core.Tensor", db=db)) == 3
    assert "its module is not in the index" in run("mro", "zoo.core.Tensor", db=db, status=2).stderr


@pytest.mark.parametrize(
    "path",
    [
        "zoo.core.Tensor.clone",
        "zoo.Tensor.clone",
        "zoo.Parameter.clone",
        "zoo.core.Array.clone",
        "zoo.rec.Tensor.clone",
        "Tensor.clone",
        "clone",
    ],
)
def test_any_path_names_the_thing(zoo_index, path):
    (found,) = zoo_index.show(path)
    assert (found.fullname, found.path, found.line) == ("zoo.core.Tensor.clone", "zoo/core.py", None)


def test_show_a_function(zoo_db):
    assert run("show", "zoo.make_zeros", db=zoo_db).stdout.splitlines() == [
        "# zoo.sub.creation.zeros (function) in zoo",
        "# zoo/sub/creation.py",
        "# Public as zoo.zeros, zoo.make_zeros, zoo.sub.zeros, zoo.sub.creation.zeros",
        "def zeros(n: builtins.int) -> zoo.core.Tensor: ...",
    ]
    assert records("show", "zoo.native.load", db=zoo_db)[0]["stub"].splitlines() == [
        "@overload",
        "def load(path: builtins.str) -> zoo.core.Tensor: ...",
        "@overload",
        "def load(path: builtins.list[builtins.str], strict: builtins.bool = ...)"
        " -> builtins.list[zoo.core.Tensor]: ...",
    ]


def test_show_a_class_and_a_module(zoo_index):
    assert zoo_index.show("zoo.classes.Module")[0].stub.splitlines() == [
        "class Module(abc.ABC):",
        "    @abstractmethod",
        "    def forward(self: zoo.classes.Module, x: zoo.core.Tensor) -> zoo.core.Tensor: ...",
        "    @property",
        "    @abstractmethod",
        "    def width(self: zoo.classes.Module) -> builtins.int: ...",
    ]
    assert zoo_index.show("Color")[0].stub == "class Color(enum.Enum):\n    GREEN = 'g'\n    RED = 1"
    (module,) = zoo_index.show("zoo.rec")
    assert module.kind == "module"
    assert "LIMIT: Final[builtins.int] = 10" in module.stub.splitlines()
    assert zoo_index.show("zoo.sub.ones")[0].kind == "function"


def test_refs(indexed):
    index = indexed(
        {
            "p/__init__.py": "from p.core import Thing as Item",
            "p/core.py": "class Thing:\n  def alone(self) -> None: ...",
            "user.py": """
                from p.core import Thing
                class Child(Thing): ...
                class Things(list[Thing]): ...
                Many = set[Thing]
                best: Thing | None
                def f(a: Thing, b: Thing) -> list[Thing]: return []
            """,
        }
    )
    assert [(r.relation, r.fullname, r.detail) for r in index.refs("p.Item")] == [
        ("imports", "user", "as Thing"),
        ("reexports", "p", "as Item"),
        ("inherits", "user.Child", "base"),
        ("mentions", "user.Many", "alias"),
        ("mentions", "user.Things", "base"),
        ("mentions", "user.best", "value"),
        ("mentions", "user.f", "argument"),
        ("mentions", "user.f", "return"),
    ]
    assert [(r.fullname, r.location) for r in index.refs("p.core")] == [("p", "p/__init__.py:1"), ("user", "user.py:1")]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["ALIAS"], ["zoo.core.via_alias", "zoo.core.via_list_alias"]),
        (["GRÖ"], ["zoo.funcs.größe"]),
        (["via_*s"], ["zoo.core.via_alias", "zoo.core.via_list_alias", "zoo.core.via_subclass"]),
        (["[mp]a??"], ["zoo.core.many", "zoo.core.pair"]),
        (["a_a"], ["zoo.core.via_alias"]),
        (["%"], []),
        (["tensor", "--kind", "class", "--public"], ["zoo.core.Tensor", "zoo.classes.TensorBox"]),
        (["zoo.tensor.lay*.step"], ["zoo.core.Tensor.Layout.Stride.step"]),
        (["ones"], ["zoo.sub.ones.ones", "zoo.sub.ones"]),
        (["ones", "--kind", "module"], ["zoo.sub.ones"]),
    ],
)
def test_find(zoo_db, arguments, expected):
    assert [
        found["fullname"] for found in records("find", *arguments, "--origin", "first_party", db=zoo_db)
    ] == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["show", "zoo.Tensor.clon"], "Did you mean zoo.Tensor.clone"),
        (["refs", "zoo.recods"], "zoo.records"),
        (["mro", "Lineer"], "Did you mean zoo.classes.Linear"),
        (["members", "zoo.zeros"], "is not a class"),
        (["overrides", "forward"], "with its class"),
        (["overrides", "zoo.classes.Module.forwrd"], "zoo.classes.Module.forward"),
        (["show", "is_tensor"], "ambiguous"),
        (["show", ""], "knows no name"),
    ],
)
def test_a_miss(zoo_db, arguments, message):
    assert message in run(*arguments, db=zoo_db, status=2).stderr


@only_sqlite
def test_completion_in_a_real_shell(zoo_db, tmp_path):
    launcher = tmp_path / "typeindex"
    launcher.write_text(f'#!/bin/sh\nexec {" ".join(COMMAND)} "$@"\n')
    launcher.chmod(0o755)
    script = """
        eval "$(typeindex completion bash)"
        for line in "subc" "show zo" "show zoo.Ten" "show zoo.Tensor.cl" "mro --project z"; do
            COMP_WORDS=(typeindex $line); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); COMPREPLY=()
            _typeindex_completion typeindex; echo "${COMPREPLY[*]}"
        done"""
    environment = {**os.environ, "PATH": f"{tmp_path}:{os.environ['PATH']}", "TYPEINDEX_DB": zoo_db}
    result = subprocess.run(["bash", "-c", script], env=environment, capture_output=True, text=True)
    assert result.stdout.splitlines() == ["subclasses", "zoo", "zoo.Tensor", "zoo.Tensor.clone", "zoo"]


def test_show_gives_the_first_projects_file(indexed):
    indexed({"m.py": "class C: ..."}, project="b")
    (found,) = indexed({"m.pyi": "class C: ..."}, project="a").show("m.C")
    assert (found.projects, found.path) == (("a", "b"), "m.pyi")


def test_members_says_what_a_class_body_imports(indexed):
    index = indexed("class A:\n    from abc import ABC\nclass B(A): ...\nclass C: ...")
    assert index.members("m.B").notes == ("Not listed, as a class body imports them: m.A.ABC. See `cross_refs`.",)
    assert index.members("m.C").notes == ()
