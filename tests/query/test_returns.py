import pytest
from support import column, records, run

from typeindex import AmbiguousNameError, InputError, Scope, UnknownNameError

CORE = Scope(modules=["zoo.core"])
GAINS = {
    "exact": "exact via_alias fetch default_factory exact_again Tensor.T Tensor.empty Tensor.factory "
    "Tensor.__add__ Tensor.__getitem__",
    "union": "maybe either Tensor.grad",
    "hierarchy": "via_subclass Tensor.of Tensor.clone",
    "nested": "listed pair many via_list_alias the_class maker stream astream",
}


def short(hits, prefix="zoo.core."):
    return sorted(hit.fullname.removeprefix(prefix) for hit in hits)


def test_each_step_adds_to_those_before(zoo_db):
    expected = []
    for step, gains in GAINS.items():
        expected += [(f"zoo.core.{name}", step) for name in gains.split()]
        hits = records("returns", "zoo.core.Tensor", "--module", "zoo.core", "--match", step, db=zoo_db)
        assert sorted((hit["fullname"], hit["match"]) for hit in hits) == sorted(expected)


def test_a_hit(zoo_db):
    assert records("returns", "Tensor", "--module", "zoo.native", db=zoo_db) == [
        {
            "fullname": "zoo.native.load",
            "public_name": "zoo.native.load",
            "kind": "function",
            "signature": "(path: builtins.str) -> zoo.core.Tensor",
            "match": "exact",
            "projects": ["zoo"],
            "location": None,
        }
    ]


@pytest.mark.parametrize(
    "name", ["Tensor", "zoo.Tensor", "zoo.core.Array", "zoo.native.Tensor", "zoo.rec.Tensor", "zoo.modern.m1141.Plain"]
)
def test_any_name_for_the_type(zoo_index, name):
    assert short(zoo_index.returns(name, scope=CORE)) == sorted(GAINS["exact"].split())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("list[Tensor]", "listed via_list_alias"),
        ("typing.List[zoo.Tensor]", "listed via_list_alias"),
        ("Batch", "listed via_list_alias"),
        ("list", "listed via_list_alias"),
        ("list[_]", "listed via_list_alias"),
        ("list[int]", ""),
        ("Optional[Tensor]", "Tensor.grad maybe"),
        ("None | Tensor", "Tensor.grad maybe"),
        ("Union[Tensor, float]", "either"),
        ("tuple", "many nothing pair"),
        ("tuple[Tensor, ...]", "many"),
        ("Tuple[()]", "nothing"),
        ("type[Tensor]", "the_class"),
        ("Callable", "maker"),
        ("collections.abc.Iterator[Tensor]", "stream"),
        ("None", "Tensor.__init__"),
        ("SelfT", "Tensor.clone Tensor.of"),
    ],
)
def test_type_expressions(zoo_index, text, expected):
    assert short(zoo_index.returns(text, scope=CORE)) == expected.split()


def test_every_printed_return_type_finds_its_functions(zoo_index):
    for text in column(zoo_index, "SELECT DISTINCT return_type FROM functions WHERE top_package = 'zoo'"):
        if text not in (None, "Text"):  # A bare `Text` means the alias in typing, not the zoo's type variable.
            query = "SELECT fullname FROM functions WHERE top_package = 'zoo' AND return_type = :text"
            found = {hit.fullname for hit in zoo_index.returns(text, scope=Scope(origins=["first_party"]))}
            assert set(column(zoo_index, query, text=text)) <= found, text


def test_generic_aliases_and_bases_are_filled_in(zoo_index):
    zoo = Scope(modules=["zoo.*"])
    assert short(zoo_index.returns("dict[str, Tensor]", scope=zoo), "zoo.") == ["records.table"]
    assert short(zoo_index.returns("Sequence[Tensor]", match="hierarchy", scope=CORE)) == [
        "listed",
        "many",
        "nothing",
        "pair",
        "via_list_alias",
    ]
    assert short(zoo_index.returns("Sequence[int]", match="hierarchy", scope=CORE)) == ["nothing"]


def test_variables_are_seen_through_aliases_overloads_and_async(indexed):
    index = indexed("""
        from typing import Callable, overload
        class Thing: ...
        Maker = Callable[[], Thing]
        aliased: Maker
        async def _fetch() -> Thing: return Thing()
        fetch = _fetch
        @overload
        def _get(x: int) -> Thing: ...
        @overload
        def _get(x: str) -> str: ...
        def _get(x): ...
        get = _get
        optional: Maker | None
        the_class = [Thing][0]
    """)
    hits = index.returns("Thing", scope=Scope(public=True))
    assert short(hits, "m.") == ["aliased", "fetch", "get"]
    assert hits[2].signature == "(x: builtins.int) -> m.Thing"


def test_names_resolve_within_each_snapshot(indexed):
    """`app` is one stored module, but its alias and its class mean different things in each project."""
    app = "import lib\ndef f() -> lib.Result: raise SystemExit\ndef g() -> lib.Child: raise SystemExit\n"
    lib = "class Base: ...\nResult = {} | None\nclass Child({}): ...\n"
    indexed({"app.py": app, "lib.py": lib.format("Base", "Base")}, project="one")
    indexed({"app.py": app, "lib.py": lib.format("Base", "Base")}, project="twin")
    index = indexed({"app.py": app, "lib.py": lib.format("int", "object")}, project="two")
    own = Scope(origins=["first_party"])
    hits = index.returns("lib.Base", match="hierarchy", scope=own)
    assert [(hit.fullname, hit.projects) for hit in hits] == [("app.f", ("one", "twin")), ("app.g", ("one", "twin"))]
    assert [(hit.fullname, hit.projects) for hit in index.returns("int | None", scope=own)] == [("app.f", ("two",))]
    assert [hit.projects for hit in index.returns("lib.Result", scope=own)] == [("one", "twin", "two")]


def test_a_class_that_moved_between_versions(indexed):
    for project, home in (("old", "a"), ("new", "b")):
        source = "class C: ...\ndef make() -> C: return C()\n"
        index = indexed({"p/__init__.py": f"from p._{home} import C, make", f"p/_{home}.py": source}, project=project)
    for name in ("p.C", "C"):
        assert [(hit.fullname, hit.projects) for hit in index.returns(name)] == [
            ("p._a.make", ("old",)),
            ("p._b.make", ("new",)),
        ]


def test_history_is_asked_for_by_name(indexed):
    indexed("def old() -> complex: return 1j", label="v1", project="app")
    index = indexed("def new() -> complex: return 1j", project="app")
    for snapshots, expected in (([], "m.new"), (["app"], "m.new"), (["app@v1"], "m.old"), (["@1"], "m.old")):
        assert [hit.fullname for hit in index.returns("complex", scope=Scope(snapshots=snapshots, modules=["m"]))] == [
            expected
        ]
    with pytest.raises(UnknownNameError, match="Did you mean app@v1"):
        index.returns("int", scope=Scope(snapshots=["app@v2"]))


def test_a_bare_name(indexed, db):
    index = indexed(
        {
            "a.py": "class Tie: ...\nclass Near: ...\nclass int: ...",
            "b.py": "class Tie: ...",
            "p/q.py": "class Near: ...",
        }
    )
    assert index.returns("Near").notes == ("Near is taken to mean a.Near.",)
    assert "builtins.len" in [hit.fullname for hit in index.returns("int")]
    with pytest.raises(AmbiguousNameError) as caught:
        index.returns("Tie")
    assert caught.value.candidates == ("a.Tie", "b.Tie")
    assert run("returns", "Tie", db=db, status=2).stderr == "error: 'Tie' is ambiguous. Use one of: a.Tie, b.Tie.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["Tensro"], "Did you mean zoo.Tensor"),
        (["zoo.tensor"], "Did you mean zoo.Tensor"),
        (["torch.Tensor"], "Did you mean zoo.Tensor"),
        (["list[Nope]"], "knows no type 'Nope'."),
        (["Nope", "--project", "zoo"], "knows no type 'Nope' in the chosen projects."),
        (["zoo.core.exact"], "is not a type"),
        (["list[int"], "found the end"),
        ([""], "expected a type"),
        (["x'; DROP TABLE ti_type; --"], "cannot read the type"),
        (["Literal['%(a)s :b ?'] | Nope"], "knows no type 'Nope'"),
        (["int", "--project", "zo"], "Did you mean zoo?"),
        (["int", "--project", "%(x)s ' \\ :y ? %"], "there is no project"),
        (["int", "--snapshot", "@99"], "there is no snapshot @99"),
    ],
)
def test_a_bad_question_gets_one_message(zoo_db, arguments, message):
    result = run("returns", *arguments, db=zoo_db, status=2)
    assert message in result.stderr
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)


def test_an_empty_answer_is_no_error(zoo_db, zoo_index):
    assert records("returns", "zoo.classes.Plugin", db=zoo_db) == []
    assert "No module matches zo.*" in run("returns", "int", "--module", "zo.*", db=zoo_db).stderr
    with pytest.raises(InputError, match="not a way to match"):
        zoo_index.returns("int", match="loose")
