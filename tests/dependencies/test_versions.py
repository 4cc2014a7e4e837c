"""Which version of each package a project gets."""

import itertools
import sys
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import Requirement
from support.indexes import environment_of, make_sdist, make_wheel, use_only, versions
from support.mypy_runs import write

from typeindex.errors import InputError
from typeindex.scan.dependencies import resolve

HOST = "{}.{}".format(*sys.version_info)
NEWER = f"3.{sys.version_info.minor + 1}"


def reasons(environment):
    return [problem.reason for problem in environment.problems]


@pytest.mark.parametrize("is_html", [False, True], ids=["json", "html"])
def test_one_requirement_that_cannot_be_had_stops_no_other(public, fetch, is_html):
    public.is_html = is_html
    public.publish("top", "1", ["below<2", "more; extra == 'x'", "unasked; extra == 'y'", "top", "secret"])
    public.publish("below", "1")
    public.publish("below", "2")
    public.publish("more", "1", ["top[x]"])
    public.publish("ancient", "1", tag="cp36-cp36m-win_amd64")
    public.publish("ancient", "2")
    public.publish("future", "1", python=">=3.99")
    public.publish("other", "1").rename(public.folder / "misnamed-1-py3-none-any.whl")
    found = fetch("absent==1\nmisnamed==1\ntop[x]\nancient==1\nfuture==1\nbelow>=0")
    assert versions(found) == {"top": "1", "below": "1", "more": "1", "ancient": "1", "future": "1"}
    assert [(problem.path, problem.code, problem.reason.split(":")[0]) for problem in found.problems] == [
        ("requirements.txt", "dependency_not_fetched", "absent==1"),
        ("requirements.txt", "dependency_not_fetched", "misnamed==1"),
        ("top 1", "dependency_not_fetched", "secret"),
    ]
    assert found.notes == ("environment: 5 wheels for requirements.txt",)


def test_a_version_that_the_project_rules_out_never_stands_in(public, fetch):
    public.publish("top", "1", ["below"])
    public.publish("below", "1")
    for requirement in ("below==2", "below>1"):
        found = fetch(f"top\n{requirement}")
        assert (versions(found), len(found.problems)) == ({"top": "1"}, 1)


def test_a_search_that_meets_too_many_conflicts_ends_with_a_warning(public, fetch, monkeypatch):
    for version in (1, 2):
        public.publish("base", str(version))
        public.publish("left", str(version), [f"base=={version}"])
    public.publish("right", "1", ["below"])
    public.publish("below", "1", ["base==1"])
    settled = fetch("left\nright")
    assert (versions(settled)["left"], settled.problems) == ("1", ())
    monkeypatch.setattr(resolve, "_MAX_REFUSALS", 0)
    bounded = fetch("left>0\nright")
    assert versions(bounded).keys() == versions(settled).keys()
    assert {problem.code for problem in bounded.problems} == {"dependency_conflict"}


def test_a_conflict_is_settled_by_an_older_release_or_is_a_warning(public, fetch):
    for version in range(1, 21):
        public.publish("base", str(version))
        public.publish("plugin", str(version), [f"base>={version}"])
    settled = fetch("plugin\nbase<2")
    assert (versions(settled), settled.problems) == ({"base": "1", "plugin": "1"}, ())
    assert len(public.downloads) == 2
    forced = fetch("plugin==2\nbase==1")
    assert versions(forced) == {"base": "1", "plugin": "2"}
    assert [(problem.path, problem.code) for problem in forced.problems] == [("plugin 2", "dependency_conflict")]
    assert versions(fetch("base\nbase==1\nbase==2")) == {"base": "1"}
    assert versions(fetch("base>3\nbase<2\nbase<9")) == {"base": "8"}


@pytest.mark.parametrize("limit", ["_MAX_OLDER_RELEASES", "_MAX_OF_ONE_PACKAGE"])
def test_the_search_among_older_releases_is_bounded(public, fetch, monkeypatch, limit):
    monkeypatch.setattr(resolve, limit, 3)
    public.publish("base", "1")
    for version in range(1, 21):
        public.publish("plugin", str(version), [f"base>={version}"])
    found = fetch("plugin\nbase==1")
    assert (versions(found), [problem.code for problem in found.problems]) == (
        {"base": "1", "plugin": "20"},
        ["dependency_conflict"],
    )
    assert sum(path.endswith(".metadata") for path in public.requests) <= 5


_REQUIREMENT = st.builds("{}{}".format, st.sampled_from("abcd"), st.sampled_from(["", "<2", "<3", ">1", ">2", "==2"]))


@settings(max_examples=25)
@given(
    st.lists(st.lists(_REQUIREMENT, max_size=3), min_size=12, max_size=12),
    st.lists(_REQUIREMENT, min_size=1, max_size=3),
)
def test_a_warning_is_given_just_when_no_versions_go_together(tmp_path_factory, monkeypatch, requires, asked):
    """The oracle tries every combination."""
    folder = tmp_path_factory.mktemp("world")
    releases = dict(zip(itertools.product("abcd", "123"), requires, strict=True))
    for (name, version), texts in releases.items():
        make_wheel(folder / "links", name, version, [text for text in texts if text[0] != name])
    use_only(monkeypatch, no_index=1, find_links=folder / "links")

    def holds(chosen):
        pending, seen = list(asked), set()
        for needed in map(Requirement, pending):
            if needed.name not in chosen or chosen[needed.name] not in needed.specifier:
                return False
            if needed.name not in seen:
                seen.add(needed.name)
                pending += [text for text in releases[needed.name, chosen[needed.name]] if text[0] != needed.name]
        return True

    found = environment_of(write(folder / "app", {"app.py": "", "requirements.txt": "\n".join(asked)}), deps=True)
    is_possible = any(holds(dict(zip("abcd", choice, strict=True))) for choice in itertools.product("123", repeat=4))
    assert (holds(versions(found)), not found.problems) == (is_possible, is_possible)
    assert versions(found)[asked[0][0]] in Requirement(asked[0]).specifier


def test_the_newest_release_is_the_one_that_an_installer_would_take(public, fetch, monkeypatch):
    for name in ("yanked", "early", "foreign", "source", "only-foreign"):
        public.publish(name, "1", tag="cp36-cp36m-win_amd64" if name == "only-foreign" else "py3-none-any")
    public.publish("yanked", "2", yanked=True)
    public.publish("early", "2rc1")
    public.publish("foreign", "2", tag="cp36-cp36m-win_amd64")
    public.publish("only-foreign", "2", tag="cp36-cp36m-win_amd64")
    make_sdist(public.folder, "source", "2", {"source.py": ""})
    expected = {"yanked": "1", "early": "1", "foreign": "1", "source": "2", "only-foreign": "2"}
    assert versions(fetch("\n".join(expected))) == expected
    assert versions(fetch("yanked==2\nearly>=2rc1")) == {"yanked": "2", "early": "2rc1"}
    monkeypatch.setenv("PIP_PRE", "true")
    assert versions(fetch("early")) == {"early": "2rc1"}


def test_pytorchs_builds_stand_for_the_public_ones(public, fetch):
    public.publish("torch", "2.5.1")
    public.publish("inhouse", "1.0")
    text = "--index-url https://download.pytorch.org/whl/cpu\ntorch==2.5.1+cpu --hash=sha256:00\ninhouse==1.0+ours"
    assert versions(fetch(text)) == {"torch": "2.5.1"}


@pytest.mark.parametrize(
    ("files", "python", "version"),
    [
        ({"pyproject.toml": f"[project]\nrequires-python = '=={NEWER}.*'"}, NEWER, "3"),
        ({"pyproject.toml": "[project]\nrequires-python = '==3.10.*'"}, "3.10", "1"),
        ({"pyproject.toml": "[tool.poetry.dependencies]\npython = '~3.8 || ~3.9'"}, "3.9", "1"),
        ({"pyproject.toml": "[project]\nrequires-python = '>=3.8'"}, HOST, "2"),
        ({".python-version": f"# ours\n{NEWER}.4\n"}, NEWER, "3"),
        ({".python-version": "3.10", "setup.cfg": f"[options]\npython_requires = >={HOST}"}, HOST, "2"),
        ({".python-version": "my-virtualenv"}, HOST, "2"),
        ({"Pipfile": "[requires]\npython_version = '3.10'"}, "3.10", "1"),
        ({"mypy.ini": f"[mypy]\npython_version = {NEWER}"}, NEWER, "3"),
        ({"pyproject.toml": "[tool.mypy]\npython_version = '3.8'"}, HOST, "2"),
    ],
)
def test_one_python_is_chosen_before_fetching(public, fetch, files, python, version):
    for release, needed in {"1": "3.6", "2": HOST, "3": NEWER, "4": "3.29"}.items():
        public.publish("lib", release, [f"backport; python_version < '{HOST}'"], python=f">={needed}")
    public.publish("backport", "1")
    found = fetch(files | {"requirements.txt": "lib"})
    assert (found.python, versions(found)) == (python, {"lib": version} | ({"backport": "1"} if version == "1" else {}))


def test_as_of_gives_what_was_newest_then(public, fetch):
    for year in range(2021, 2025):
        for name in ("numbers", "below", "pinned", "young"):
            public.publish(name, str(year), ["below"] if name == "numbers" else (), at=f"{year}-01-01")
    then = datetime(2022, 7, 5, tzinfo=UTC)
    found = fetch("numbers\npinned==2024\nyoung>=2023", as_of=then)
    assert versions(found) == {"numbers": "2022", "below": "2022", "pinned": "2024", "young": "2023"}
    assert found.notes == (
        "environment: 4 wheels for requirements.txt, as of 2022-07-05",
        "no release of young would do on 2022-07-05, so the scan uses the first that does",
    )
    assert versions(fetch("below", committed_at=then)) == {"below": "2022"}
    setting = {"pyproject.toml": "[tool.typeindex]\nas-of = 2021-06-01"}
    assert versions(fetch(setting, committed_at=then)) == {"below": "2021"}
    assert versions(fetch(setting, as_of=then)) == {"below": "2022"}


def test_as_of_heeds_no_cap_on_a_python_that_did_not_yet_exist(public, fetch):
    public.publish("science", "1", at="2021-01-01")
    public.publish("science", "2", at="2022-01-01", python="<3.11")
    assert versions(fetch("science", as_of=datetime(2022, 7, 5, tzinfo=UTC))) == {"science": "2"}
    assert versions(fetch("science", as_of=datetime(2023, 1, 1, tzinfo=UTC), python="3.11")) == {"science": "1"}


def test_an_index_without_dates_gets_a_note(public, fetch):
    public.publish("a", "1", at="2021-01-01")
    public.publish("a", "2", at="2024-01-01")
    public.is_html = True
    found = fetch("a", as_of=datetime(2022, 1, 1, tzinfo=UTC))
    assert (versions(found), "has no dates for a" in found.notes[1]) == ({"a": "2"}, True)


def test_the_users_files_come_first(public, fetch, project, tmp_path):
    for name, version in itertools.product("abcz", "12"):
        public.publish(name, version, ["b"] if name == "a" else ())
    write(tmp_path, {"deployed.txt": "b==1\nc==1\nz==1", "project/ops/more.list": "c"})
    found = fetch("a\nc==2", constraints=(tmp_path / "deployed.txt",))
    assert versions(found) == {"a": "2", "b": "1", "c": "1"}
    assert reasons(found) == ["some requirements are not met, so the scan uses c 1 for ==2"]
    assert "c" in versions(fetch("a", requirements=(project / "ops/more.list",)))
    assert "c" in versions(fetch({"pyproject.toml": "[tool.typeindex]\nrequirements = ['ops/more.list']"}))
    with pytest.raises(InputError, match=r"constraint: '\.\./deployed.txt' is not a file in"):
        fetch({"pyproject.toml": "[tool.typeindex]\nconstraint = ['../deployed.txt']"})
    write(tmp_path, {"list.txt": "Package Version\na 1"})
    with pytest.raises(InputError, match=r"list.txt: line 1 is not a requirement: .* as `pip freeze` writes one"):
        fetch({"pyproject.toml": ""}, constraints=(tmp_path / "list.txt",))
    with pytest.raises(InputError, match=r"`requirements=`: '.*absent' is not a file"):
        fetch({"pyproject.toml": ""}, requirements=(tmp_path / "absent",))


def test_an_example_does_not_decide_the_projects_versions(public, fetch):
    for name, version in itertools.product(("lib", "below", "extra"), "12"):
        public.publish(name, version, ["below"] if name == "lib" else ())
    files = {
        "requirements.txt": "lib",
        "examples/old/main.py": "",
        "examples/old/requirements.txt": "lib==1\nbelow==1\nextra==1",
        "examples/lib/demo.py": "",
        "examples/lib/pyproject.toml": "[project]\nname = 'lib'\nversion = '2'",
    }
    found = fetch(files)
    assert (versions(found), found.problems) == ({"lib": "2", "below": "2", "extra": "1"}, ())


def test_an_example_is_no_stand_in_for_what_a_dependency_needs(public, fetch):
    public.publish("top", "1", ["lib"])
    public.publish("lib", "1")
    files = {"requirements.txt": "top", "examples/lib/x.py": "", "examples/lib/pyproject.toml": "project.name = 'lib'"}
    assert versions(fetch(files)) == {"top": "1", "lib": "1"}


@pytest.mark.parametrize(
    ("files", "expected", "has_conflict"),
    [
        ({"requirements.txt": "# via apt\ntop==2"}, {"top": "2", "lib": "1"}, False),
        ({"requirements.txt": "top>1  # via a friend"}, {"top": "2", "lib": "1"}, False),
        ({"requirements.txt": "lib==1", "requirements-docs.txt": "lib==2  # via x"}, {"lib": "1"}, True),
        ({"pyproject.toml": "[tool.poetry.dependencies]\nlib = '^2 || ^1'"}, {"lib": "2"}, False),
        ({"pyproject.toml": "[tool.poetry.dependencies]\nlib = '<2 || >3'"}, {"lib": "1"}, False),
        (
            {"pyproject.toml": "project.dependencies = ['top']\ntool.uv.override-dependencies = ['lib==2']"},
            {"top": "2", "lib": "2"},
            False,
        ),
        (
            {"pyproject.toml": "project.dependencies = ['lib==1']\ntool.uv.override-dependencies = ['lib<3']"},
            {"lib": "2"},
            False,
        ),
        (
            {
                "pyproject.toml": "project.dependencies = ['lib>1']",
                "pylock.toml": "packages = [{name='lib', version='1'}]",
            },
            {"lib": "1"},
            True,
        ),
        (
            {"pyproject.toml": "tool.typeindex.constraint = ['c']", "c": "top==2", "requirements.lock": "top==1"},
            {"top": "2", "lib": "1"},
            True,
        ),
    ],
    ids=[
        "a comment",
        "no pin",
        "the main file",
        "either",
        "a gap",
        "an override",
        "an override of a pin",
        "a stale lock",
        "deployed over locked",
    ],
)
def test_what_decides_between_two_files(public, fetch, files, expected, has_conflict):
    for version in "12":
        public.publish("top", version, ["lib<2"] if version == "2" else ())
        public.publish("lib", version)
    public.publish("lib", "3")
    found = fetch(files)
    assert (versions(found), [it.code for it in found.problems]) == (expected, ["dependency_conflict"] * has_conflict)


@pytest.mark.parametrize(
    ("files", "version"),
    [
        ({"requirements.txt": "lib==1", "sub/m.py": "", "sub/pyproject.toml": "{override}"}, "1"),
        ({"requirements.txt": "lib==1", "pyproject.toml": "{override}"}, "1"),
        ({"pyproject.toml": "project.dependencies = ['lib==1', 'x']\n{override}", "pylock.toml": "{lock}"}, "2"),
    ],
    ids=["of an outer project", "in a requirements file", "that a lock lacks"],
)
def test_an_override_replaces_only_its_own_projects_requirement(public, fetch, files, version):
    for name, release in (("lib", "1"), ("lib", "2"), ("lib", "3"), ("x", "1")):
        public.publish(name, release)
    parts = {"override": "tool.uv.override-dependencies = ['lib<3']", "lock": "packages = [{name='x', version='1'}]"}
    assert versions(fetch({name: text.format(**parts) for name, text in files.items()}))["lib"] == version


def test_an_example_overrides_nothing_of_the_project(public, fetch):
    public.publish("top", "1", ["lib<2"])
    public.publish("lib", "1")
    public.publish("lib", "2")
    example = {"examples/x/pyproject.toml": "tool.uv.override-dependencies = ['lib>=1']", "examples/x/main.py": ""}
    assert versions(fetch({"requirements.txt": "top", **example})) == {"top": "1", "lib": "1"}


def test_the_override_of_a_workspace_holds_for_a_member(public, project):
    public.publish("lib", "1")
    public.publish("lib", "2")
    root = "[tool.uv]\noverride-dependencies = ['lib==1']\nworkspace.members = ['member']"
    files = {"pyproject.toml": root, "member/pyproject.toml": "project.dependencies = ['lib>=2']", "member/m.py": ""}
    assert versions(environment_of(write(project, files | {".git/HEAD": ""}) / "member", deps=True)) == {"lib": "1"}
