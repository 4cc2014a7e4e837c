"""The walker, on one run of real mypy. Each expectation is read off the sources here."""

import shutil
from dataclasses import replace

import pytest
from support.mypy_runs import write
from support.walks import walk

from typeindex.model.code import ROLES
from typeindex.model.parse import parse_type

CORE = "lib._core"
FILES = {
    "lib/__init__.py": "from lib._core import Base as Base, Child as Child, New as New, helper as helper\n",
    "lib/lazy.py": "def __getattr__(name: str): ...\n",
    "lib/_core.py": """
        import enum, functools
        from dataclasses import dataclass
        from typing import Callable, Final, Generic, NamedTuple, Self, TypedDict, TypeVar, Unpack, overload
        T = TypeVar("T")
        LIMIT: Final = 30
        class Base:
            size: int
            def __init__(self, size: int = 0) -> None: ...
            def run(self) -> int: return helper()
            def stop(self, force: bool = False, /) -> None: ...
            def __add__(self, other: int) -> int: return 1
            def __rmul__(self, other: int) -> int: return 1
            def __len__(self) -> int: return 1
            def __contains__(self, item: object) -> bool: return True
            def __iter__(self): yield 1
            def __setitem__(self, key: str, value: int) -> None: ...
            def __enter__(self) -> Self: return self
            def __exit__(self, *error: object) -> None: ...
            def __call__(self, times: int) -> None: ...
            @classmethod
            def make(cls, size: int) -> Self: return cls(size)
            @staticmethod
            def check(size: int) -> None: ...
            @property
            def repo(self): return 1
            def route(self, path: str) -> Callable[[T], T]: return lambda f: f
        class Child(Base):
            def stop(self, force: bool = False, /) -> None: ...
        class Other:
            def stop(self, hard: bool) -> None: ...
        class New:
            def __new__(cls) -> "New": return object.__new__(cls)
        class Box(Generic[T]):
            def __init__(self, item: T) -> None: ...
            @overload
            def get(self: "Box[str]") -> str: ...
            @overload
            def get(self: "Box[int]") -> int: ...
            @overload
            def get(self, default: T) -> T: ...
            def get(self, default=None): ...
        @dataclass
        class Job:
            tries: int
            late: bool = False
        class Point(NamedTuple):
            x: int
        class Row(TypedDict):
            key: str
        class Mode(enum.Enum):
            FAST = 1
        def helper() -> int: return 1
        def fetch(url: str, timeout: object = None, *rest: int, verify: bool = True, **more: object) -> bytes: ...
        def configure(first: int, **row: Unpack[Row]) -> None: ...
        def untyped(f): return f
        @untyped
        def wrapped(first: int) -> None: ...
        @functools.cache
        def cached(first: int) -> None: ...
        Alias = Child
    """,
    "main.py": """
        import lib
        from absent import thing as renamed
        from lib import Child, New, helper as h
        from lib._core import Alias
        def calls() -> None: Child().run()
        def aliased(): Alias()
        def creates(): New()
        def annotated(child: Child) -> None: ...
        def reads(child: Child): return child.size, child + 1, len([])
        def reexported(): lib.helper()
        def broken(child: Child): lib.gone(), child.nope, renamed(), __file__
        def measures(child: Child): len(child)
        def passes(): return map(Child, [])
        def tests(value): return isinstance(value, Child)
        def again(): again()
        def local():
            class Inner:
                def go(self): ...
            Inner().go()
        class Sub(Child):
            def run(self) -> int: return 2
            def stop(self) -> None: super().stop()
            def fresh(self) -> None:
                def inner(): h()
    """,
    "top.py": """
        import enum, functools
        class Mode(enum.Enum):
            FAST = 1
        def pick(): return Mode.FAST
        UNREAD = 1
        UNREAD = 2
        READ = 2
        @functools.cache
        def idle() -> None: ...
        @functools.cache
        def start(n: int) -> None: ...
        start(READ)
    """,
    "body.py": """
        class Door:
            LIMIT = 1
            STEP = 2
            def shut(self, n=STEP): ...
            def _get(self): ...
            close = shut
            TWICE = LIMIT * 2
            state = property(_get)
            @property
            def width(self) -> int: return 1
            @width.setter
            def width(self, value: int) -> None: ...
    """,
    "places.py": """
        import sys
        import typing as t
        from typing import Annotated, AnyStr, Literal, NamedTuple, TypedDict, TypeVar, cast
        import lib
        from lib._core import Box, Child, Job, Mode, Other, helper
        def default(a=helper()): ...
        if sys.version_info >= (3, 99):
            def never_analysed(count: int) -> None: ...
            print(never_analysed)
        lambdas = lambda: helper()
        comprehended = {n: helper() for n in range(3)}
        formatted = f"{1:>{helper()}} and {2!r}"
        def quoted(a: "list[lib.Base]"): ...
        def half_quoted(a: list["lib.Base"]): ...
        def metadata(a: Annotated[int, print(helper)]): ...
        def quoted_metadata(a: "Annotated[int, print(helper)]"): ...
        def literal(a: Literal["Child", Mode.FAST]): ...
        casted = cast("lib.Base", 1)
        Bound = TypeVar("Bound", bound="lib.Base")
        Listed = t.List["lib.Base"]
        commented = None  # type: lib.Base | None
        def signature_comment(a):
            # type: (lib.Base) -> int
            return 1
        def generic[X: lib.Base](a: X) -> X:
            a.run()  # bound
            return a
        class Holder[X: lib.Base]: ...
        type Modern[X] = dict[X, lib.Base]
        class Keys(TypedDict):
            key: lib.Base
        class Fields(NamedTuple):
            field: lib.Base
        def constrained(text: AnyStr):
            text.upper()
            helper()  # once
        def union(either: Child | Other | None): either.stop(True)
        def shadowed(helper): helper()
        def matches(job: object):
            match job:
                case Job(late=True): ...
                case Job(3): ...
                case Mode.FAST: ...
        def implicit(child: Child):
            with child: ...
            for _ in child: ...
            1 in child
            2 * child
            child["k"] = 3
            child(4)
            child.size = 5
            del child.size
        def narrowed(child: Child):
            if child is None:
                child.run()  # never
        if sys.platform == "no such platform":
            elsewhere = Child()
            elsewhere.run()
        wide = ("日本語日本語", helper, "😀é", lib.Base.run, "lib", lib)
        def wide_annotation(é: "é" = "éééé", b: lib.Base = Child()): ...
        with Child() as twice: print(twice)
        with Box(1) as twice: print(twice)
        spread = (lib
            .  # helper
            helper)
    """,
    "paths.py": """
        import contextlib, sys
        import lib._core as core, absent.deep
        from lib import Child as Kid, gone
        from lib.lazy import Served
        from lib._core import *
        from missing import Thing
        core.Base.make(1)
        Kid().run()
        fetch("starred")
        absent.deep.call(1, key=2)
        try:
            from lib import New
        except ImportError:
            from absent import New
            New = None
        try:
            import json
            core.helper()  # broad
        except Exception: ...
        if hasattr(core, "soon"): core.soon
        if sys.version_info < (3, 8):
            from old import backport
        with contextlib.suppress(AttributeError): core.maybe
        def hidden(kid: Kid, thing: Thing, bare):
            kid.repo.count()
            thing.method()
            bare.attribute
            value = untyped(1)
            value.field
        def inside():
            from lib import helper as inner
            inner()  # local import
    """,
    "called.py": """
        from lib._core import *
        def sites(child: Child, items: list[int], options: dict[str, int], box: Box[int]):
            fetch("a", (3, -2.5), verify=False, other=LIMIT)
            fetch(*items, **options)
            fetch(f"{items}", Mode.FAST, b"\\x00\\xff")
            child.stop(True, 2, nope=3)
            child.make(1)
            Child.make(2)
            child.check(3)
            Base.route(child, "/unbound")
            Job(4, late=True)
            Point(5)
            Row(key="six")
            Box[int](7)
            wrapped(8)
            cached(9)
            configure(1, key="k")
            box.get()
            go = child.route
            go("/local")
            download("global")
            either = fetch
            either = helper
            either("unknown")
            Door().close(10)
        download = fetch
        class Door:
            def shut(self, speed: int) -> None: ...
            close = shut
        app = Base()
        @untyped
        @app.route(
            "/é"
        )  # a comment
        def view(): ...
        @untyped
        class Marked: ...
    """,
    "long.py": f"from lib._core import fetch\nfetch('{'x' * 199}', '\\0', '\\ud800')\nfetch.{'n' * 3000}\n",
    "deep.py": f"from lib import helper\nx = {' + '.join(['helper()'] * 1000)}\n",
    "marked.py": "\ufefffrom lib import helper; helper()\n",
    "uncalled.py": "from lib import Child\nchild: Child\nrun = child.run\n",
    "stubbed.pyi": "def f() -> None: ...\n",
}


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    return walk(write(tmp_path_factory.mktemp("walk"), FILES))


def used_by(walked, module, user):
    return {use.used for use in walked.code[module].uses if use.user_fullname == user}


def bindings(walked, text, name):
    ((call, arguments),) = walked.calls("called", text, name)
    return call.target, [(each.parameter, each.parameter_position) for each in arguments]


def test_rows_are_well_formed(walked):
    for module, code in walked.code.items():
        assert code.unknown_nodes == [], module
        assert {each.role for each in code.occurrences} <= set(ROLES)
        places = [(each.line, each.col) for each in code.occurrences]
        assert places == sorted(places)
        texts = {each.receiver_type for each in code.occurrences} | {each.type for each in code.arguments}
        for text in filter(None, texts | {call.result_type for call in code.calls}):
            assert parse_type(text).text == text


@pytest.mark.parametrize("module", ["main", "places", "paths", "called", "body", "marked"])
def test_a_span_holds_its_name(walked, module):
    lines = walked.lines(module)
    explicit = [each for each in walked.code[module].occurrences if not each.is_implicit]
    assert explicit
    assert [lines[each.line - 1][each.col - 1 : each.end_col - 1] for each in explicit] == [e.name for e in explicit]


def test_a_name_is_not_found_in_a_string_or_a_comment_before_it(walked):
    line = walked.lines("places")[walked.line("places", "wide =") - 1]
    assert [each.col - 1 for each in walked.on("places", "wide =", "lib")] == [line.index("lib."), line.rindex("lib")]
    assert [each.name for each in walked.on("places", "    helper)")] == ["helper"]


@pytest.mark.parametrize(
    ("text", "name", "role", "target"),
    [
        ("def default", "helper", "call", "helper"),
        ("lambdas", "helper", "call", "helper"),
        ("comprehended", "helper", "call", "helper"),
        ("formatted", "helper", "call", "helper"),
        ("def quoted(", "Base", "annotation", "Base"),
        ("half_quoted", "Base", "annotation", "Base"),
        ("def metadata", "helper", "read", "helper"),
        ("quoted_metadata", "helper", "read", "helper"),
        ("def literal", "FAST", "annotation", "Mode.FAST"),
        ("casted", "Base", "annotation", "Base"),
        ("Bound =", "Base", "annotation", "Base"),
        ("Listed", "Base", "annotation", "Base"),
        ("commented", "Base", "annotation", "Base"),
        ("# type: (", "Base", "annotation", "Base"),
        ("def generic", "Base", "annotation", "Base"),
        ("# bound", "run", "call", "Base.run"),
        ("Holder", "Base", "annotation", "Base"),
        ("Modern", "Base", "annotation", "Base"),
        ("key:", "Base", "annotation", "Base"),
        ("field:", "Base", "annotation", "Base"),
        ("# once", "helper", "call", "helper"),
        ("Job(late", "late", "read", "Job.late"),
        ("case Mode", "FAST", "read", "Mode.FAST"),
        ("size = 5", "size", "write", "Base.size"),
        ("del child", "size", "delete", "Base.size"),
        ("# never", "run", "call", "Base.run"),
        ("elsewhere.run", "run", "call", "Base.run"),
        ("wide_annotation", "Base", "annotation", "Base"),
    ],
)
def test_a_name_is_found_wherever_it_stands(walked, text, name, role, target):
    found = walked.on("places", text, name)
    assert [(each.role, each.target, each.is_implicit) for each in found] == [(role, f"{CORE}.{target}", False)]


def test_what_names_no_definition_is_left_out(walked):
    assert walked.on("places", "def shadowed") == []
    assert walked.on("places", "def literal", "Child") == []
    assert [each.name for each in walked.on("places", "formatted")] == ["helper"]
    assert walked.on("places", "def generic", "X") == []


@pytest.mark.parametrize(
    ("text", "members"),
    [
        ("with child", ["Base.__enter__", "Base.__exit__"]),
        ("for _ in", ["Base.__iter__"]),
        ("1 in child", ["Base.__contains__"]),
        ("2 * child", ["Base.__rmul__"]),
        ('child["k"]', ["Base.__setitem__"]),
        ("child(4)", ["Base.__call__"]),
        ("Job(3)", ["Job.tries"]),
    ],
)
def test_python_uses_some_members_without_their_names(walked, text, members):
    found = [each.target for each in walked.on("places", text) if each.is_implicit]
    assert found == [f"{CORE}.{member}" for member in members]


def test_a_union_gives_a_row_for_each_target(walked):
    found = {(call.target, arguments[0].parameter) for call, arguments in walked.calls("places", "either.stop", "stop")}
    assert found == {(f"{CORE}.Child.stop", None), (f"{CORE}.Other.stop", "hard")}
    types = {each.receiver_type for each in walked.on("places", "either.stop", "stop")}
    assert types == {f"{CORE}.Child | {CORE}.Other | None"}
    assert {each.target for each in walked.on("places", "text.upper")} == {"builtins.str.upper", "builtins.bytes.upper"}


@pytest.mark.parametrize(
    ("text", "name", "target", "path"),
    [
        ("as core", "_core", CORE, CORE),
        ("as core", "deep", None, "absent.deep"),
        ("as Kid", "Child", f"{CORE}.Child", "lib.Child"),
        ("as Kid", "gone", None, "lib.gone"),
        ("Served", "Served", None, "lib.lazy.Served"),
        ("import *", "*", CORE, CORE),
        ("make(1)", "make", f"{CORE}.Base.make", f"{CORE}.Base.make"),
        ("Kid().run", "Kid", f"{CORE}.Child", "lib.Child"),
        ("Kid().run", "run", f"{CORE}.Base.run", "lib.Child.run"),
        ("starred", "fetch", f"{CORE}.fetch", f"{CORE}.fetch"),
        ("deep.call", "call", None, "absent.deep.call"),
        ("backport", "backport", None, "old.backport"),
        ("local import", "inner", f"{CORE}.helper", "lib.helper"),
    ],
)
def test_the_path_is_the_one_that_the_code_wrote(walked, text, name, target, path):
    assert [(each.target, each.written_path) for each in walked.on("paths", text, name)] == [(target, path)]


def test_guards(walked):
    guarded = [each.written_path for each in walked.code["paths"].occurrences if each.is_guarded]
    imports = ["lib", "lib.New", "absent", "absent.New", "json"]
    assert guarded == [*imports, CORE, f"{CORE}.soon", "old", "old.backport", CORE, f"{CORE}.maybe"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("count", f"{CORE}.Base.repo"),
        ("method", "missing"),
        ("call", "absent"),
        ("attribute", "paths.hidden"),
        ("field", f"{CORE}.untyped"),
    ],
)
def test_an_unresolved_member_names_what_hid_it(walked, name, cause):
    assert [(each.target, each.hidden_by) for each in walked.on("paths", f".{name}", name)] == [(None, cause)]


@pytest.mark.parametrize(
    ("text", "name", "target", "parameters"),
    [
        ("nope=3", "stop", "Child.stop", [(None, 1), (None, None), (None, None)]),
        ("make(1)", "make", "Base.make", [("size", 1)]),
        ("make(2)", "make", "Base.make", [("size", 1)]),
        ("check(3)", "check", "Base.check", [("size", 0)]),
        ("unbound", "route", "Base.route", [("self", 0), ("path", 1)]),
        ("Job(4", "Job", "Job.__init__", [("tries", 1), ("late", 2)]),
        ("Point(5", "Point", "Point.__new__", [("x", 1)]),
        ("Row(", "Row", "Row", [("key", None)]),
        ("Box[int](7", "Box", "Box.__init__", [("item", 1)]),
        ("wrapped(8", "wrapped", "wrapped", [("first", 0)]),
        ("configure(", "configure", "configure", [("first", 0), ("key", 1)]),
        ("cached(9", "cached", "cached", [("first", 0)]),
    ],
)
def test_arguments_bind_with_self_counted(walked, text, name, target, parameters):
    assert bindings(walked, text, name) == (f"{CORE}.{target}", parameters)


def test_arguments_have_types_and_values(walked):
    ((call, arguments),) = walked.calls("called", "verify=False", "fetch")
    assert call.result_type == "builtins.bytes"
    assert [each[1:] for each in arguments] == [
        (0, "positional", None, "url", 0, "builtins.str", "'a'", True),
        (1, "positional", None, "timeout", 1, "builtins.tuple[builtins.int, builtins.float]", "(3, -2.5)", True),
        (2, "keyword", "verify", "verify", 3, "builtins.bool", "False", True),
        (3, "keyword", "other", "more", 4, "builtins.int", "30", True),
    ]
    ((_, arguments),) = walked.calls("called", "Mode.FAST", "fetch")
    assert [each.value for each in arguments] == [None, f"{CORE}.Mode.FAST", repr(b"\x00\xff")]


def test_unpacked_arguments_may_fill_several_parameters(walked):
    ((_, arguments),) = walked.calls("called", "*items", "fetch")
    assert not any(each.is_certain for each in arguments)
    assert [each.parameter for each in arguments if each.kind == "star"] == ["url", "timeout", "rest"]
    assert [each.parameter for each in arguments if each.kind == "double_star"] == ["url", "timeout", "verify", "more"]


def test_an_unresolved_callee_keeps_its_arguments(walked):
    ((call, arguments),) = walked.calls("paths", "deep.call", "call")
    assert call.target is None
    assert [(each.keyword, each.parameter, each.value) for each in arguments] == [(None, None, "1"), ("key", None, "2")]


def test_an_overload_is_counted_among_those_that_do_not_fit_the_receiver(walked):
    ((call, _),) = walked.calls("called", "box.get", "get")
    assert (call.overload_index, call.result_type) == (1, "builtins.int")


def test_a_call_through_an_alias_is_one_of_the_class(walked):
    found = {(each.role, each.target, each.written_path) for each in walked.on("main", "def aliased")}
    assert found == {("read", f"{CORE}.Alias", f"{CORE}.Alias"), ("call", f"{CORE}.Child", f"{CORE}.Alias")}


def test_a_call_through_a_variable_is_also_one_of_the_function_that_it_holds(walked):
    def targets(text, name):
        calls = walked.calls("called", text, name)
        return {call.target: [(each.parameter, each.parameter_position) for each in passed] for call, passed in calls}

    assert targets("/local", "go") == {f"{CORE}.Base.route": [("path", 1)]}
    assert targets('"global"', "download") == {"called.download": [("url", 0)], f"{CORE}.fetch": [("url", 0)]}
    assert targets("close(10", "close") == {"called.Door.close": [("speed", 0)], "called.Door.shut": [("speed", 1)]}
    assert {"called.download", "called.Door.close"} <= used_by(walked, "called", "called.sites")
    assert targets('"unknown"', "either").keys() == {f"{CORE}.helper"}


def test_decorations(walked):
    code, line = walked.code["called"], walked.line("called", "def view")
    assert [row[:6] for row in code.decorations] == [
        ("called.view", line, 0, f"{CORE}.untyped", "untyped", line - 4),
        ("called.view", line, 1, f"{CORE}.Base.route", 'app.route(\n    "/é"\n)', line - 3),
        ("called.Marked", line + 2, 0, f"{CORE}.untyped", "untyped", line + 1),
    ]
    named = [code.occurrences[row.occurrence] for row in code.decorations]
    assert [(each.name, each.role, each.user_fullname) for each in named[:2]] == [
        ("untyped", "decorator", "called"),
        ("route", "decorator", "called"),
    ]
    assert bindings(walked, "@app.route", "route") == (f"{CORE}.Base.route", [("path", 1)])
    assert [row.decorator for row in walked.code["body"].decorations] == [
        "builtins.property",
        "builtins.property.setter",
    ]


def test_uses(walked):
    expected = {
        "calls": {f"{CORE}.Child", f"{CORE}.Base.__init__", f"{CORE}.Base.run"},
        "aliased": {f"{CORE}.Alias", f"{CORE}.Child", f"{CORE}.Base.__init__"},
        "creates": {f"{CORE}.New", f"{CORE}.New.__new__"},
        "annotated": {f"{CORE}.Child"},
        "reads": {f"{CORE}.Child", f"{CORE}.Base.size", f"{CORE}.Base.__add__"},
        "reexported": {"lib", f"{CORE}.helper"},
        "broken": {"lib", "lib.gone", f"{CORE}.Child", f"{CORE}.Child.nope", "absent.thing"},
        "measures": {f"{CORE}.Child", f"{CORE}.Base.__len__"},
        "passes": {f"{CORE}.Child", f"{CORE}.Base.__init__"},
        "tests": {f"{CORE}.Child"},
        "again": set(),
        "local": set(),
        "Sub": {f"{CORE}.Child"},
        "Sub.run": set(),
        "Sub.stop": {f"{CORE}.Child.stop"},
        "Sub.fresh": {f"{CORE}.helper"},
    }
    assert {name: used_by(walked, "main", f"main.{name}") for name in expected} == expected


def test_defining_a_name_is_no_use_of_it(walked):
    assert {name for name in used_by(walked, "top", "top") if name.startswith("top")} == {"top.READ", "top.start"}
    assert used_by(walked, "top", "top.pick") == {"top.Mode", "top.Mode.FAST"}


def test_a_class_body_uses_its_own_names(walked):
    assert {use.used for use in walked.code["body"].uses} == {
        f"body.Door.{name}" for name in ("STEP", "shut", "LIMIT", "_get")
    }


def test_a_module_that_calls_nothing_has_its_members(walked):
    assert f"{CORE}.Base.run" in used_by(walked, "uncalled", "uncalled")


def test_texts_fit_a_database(walked):
    code = walked.code["long"]
    assert [each.value for each in code.arguments] == [None, r"'\x00'", None]
    assert max(len(text) for each in code.occurrences for text in each if isinstance(text, str)) == 2000


def test_a_deep_expression_is_walked_whole(walked):
    assert sum(call.target == f"{CORE}.helper" for call in walked.code["deep"].calls) == 1000


def test_a_stub_has_an_outline_and_no_code(walked):
    assert {module for module, code in walked.code.items() if not code.is_whole} == {"stubbed"}
    assert walked.code["stubbed"].outline.symbols["f"].line == 1


def test_imports_from_the_cache_give_the_same_code(walked, tmp_path):
    folder = shutil.copytree(walked.folder, tmp_path / "warm")
    edited = {"main", "places", "paths", "called", "uncalled", "top"}
    for module in edited:
        with (folder / f"{module}.py").open("a") as file:
            file.write("\n")
    longer = {module: walked.code[module].file._replace(lines=walked.code[module].file.lines + 1) for module in edited}
    assert walk(folder).code == {module: replace(walked.code[module], file=longer[module]) for module in edited}
