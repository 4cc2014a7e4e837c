"""What is read from lock files, requirements files and project files."""

import sys
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from typeindex.source.declared import poetry
from typeindex.source.declared.needs import AtPath, AtUrl, Role
from typeindex.source.declared.projects import ProjectTree

LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "pylock.toml")
HERE = f"sys_platform == '{sys.platform}'"
ELSEWHERE = "sys_platform == 'plan9'"


@pytest.fixture
def read(tmp_path):
    def read(files, projects=(), below="", encoding="utf-8", python="3.12"):
        for name, text in (files | {".git/HEAD": ""}).items():
            (tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "repo" / name).write_bytes(text.encode(encoding))
        modules = [Path(name) for name in files if name.endswith(".py") and not below]
        return ProjectTree(tmp_path / "repo" / below, modules, map(Path, projects)).needs(python)

    return read


def asked(needs):
    """What is sought in an index."""
    sought = (need for need in needs.found if need.role in (Role.DECLARED, Role.LOCKED))
    return [str(need) for need in sought if not isinstance(needs.places.get(need.name), AtPath | AtUrl)]


def by_url(needs):
    return {name for name, place in needs.places.items() if place == AtUrl()}


def warnings(needs):
    return [(problem.path, problem.reason) for problem in needs.problems]


def test_the_standard_lock(read):
    lock = f"""
        lock-version = "1.0"
        packages = [
            {{name = "A_b", version = "1.0", index = "https://x.invalid", marker = "'dev' in dependency_groups"}},
            {{name = "c", version = "1", marker = "python_version < '3.12'"}},
            {{name = "c", version = "2", marker = "python_version >= '3.12' and {HERE}"}},
            {{name = "member", directory = {{path = "."}}}},
            {{name = "fork", version = "3", vcs = {{url = "https://elsewhere.invalid"}}}},
        ]"""
    needs = read({"pylock.toml": lock, "requirements.txt": "unread"})
    assert (asked(needs), needs.own, by_url(needs)) == (["a-b==1.0", "c==2"], {"member"}, {"fork"})


UV_LOCK = f"""
    version = 1
    [[package]]
    name = "member"
    source = {{editable = "libs/member"}}
    dependencies = [{{name = "split"}}, {{name = "colour", marker = "{ELSEWHERE}"}}]
    dev-dependencies.dev = [{{name = "tool"}}]
    [[package]]
    name = "split"
    version = "1"
    resolution-markers = ["python_full_version < '3.13'"]
    [[package]]
    name = "split"
    version = "2"
    resolution-markers = ["python_full_version >= '3.13'"]
    [[package]]
    name = "colour"
    version = "1"
    [[package]]
    name = "tool"
    version = "4"
"""


def test_a_uv_workspace_is_locked_as_a_whole(read):
    files = {
        "uv.lock": UV_LOCK,
        "libs/member/pyproject.toml": "[project]\nname = 'member'\ndependencies = ['split>=2']",
        "example/pyproject.toml": "[project]\nname = 'example'\ndependencies = ['member', 'more']",
    }
    assert asked(read(files, ["libs/member", "example"])) == ["split==1", "tool==4", "more"]
    assert asked(read(files, ["."], below="libs/member")) == ["split==1", "tool==4"]
    assert asked(read(files, ["."], below="example")) == ["member", "more"]


def test_poetry_locks_of_each_age(read):
    lock = f"""
        [[package]]
        name = "Top"
        version = "1"
        dependencies.colour = {{version = "*", markers = "{ELSEWHERE}"}}
        dependencies.direct = {{version = "*", python = "<3.8"}}
        dependencies.backport = {{version = "*", python = "~2.7 || ~3.6"}}
        dependencies.extra = {{version = "*", optional = true, markers = "extra == 'x'"}}
        dependencies.split = [{{version = "1", python = "<3.13"}}, {{version = "2", python = ">=3.13"}}]
    """
    for name, version, more in [
        ("colour", 1, ""),
        ("direct", 1, ""),
        ("backport", 1, ""),
        ("extra", 1, ""),
        ("split", 1, "python-versions = '>=3.8'"),
        ("split", 2, "python-versions = '>=3.13'"),
        ("oldest", 1, f'marker = "{ELSEWHERE}"'),
        ("newest", 1, f'groups = ["main"]\nmarkers = "{ELSEWHERE}"'),
        ("dev", 1, f'groups = ["main", "dev"]\nmarkers = {{main = "{ELSEWHERE}"}}'),
        ("near", 1, "source = {type = 'directory', url = '../near'}"),
        ("fork", 1, "source = {type = 'git', url = 'https://elsewhere.invalid'}"),
    ]:
        lock += f"[[package]]\nname = '{name}'\nversion = '{version}'\n{more}\n"
    needs = read({"poetry.lock": lock, "pyproject.toml": "[tool.poetry.dependencies]\ndirect = '*'"})
    assert sorted(asked(needs)) == ["dev==1", "direct==1", "extra==1", "split==1", "top==1"]
    assert (needs.places["near"].is_allowed, by_url(needs)) == (False, {"fork"})


@pytest.mark.parametrize(
    ("constraint", "standard"),
    [
        ("^1.2.3", ">=1.2.3,<2"),
        ("^0.2.3", ">=0.2.3,<0.3"),
        ("^0.0.3", ">=0.0.3,<0.0.4"),
        ("^0.0", ">=0.0,<0.1"),
        ("^0", ">=0,<1"),
        ("~1.2.3", ">=1.2.3,<1.3"),
        ("~1", ">=1,<2"),
        ("~=1.2", "~=1.2"),
        ("1.2.*", "==1.2.*"),
        (">= 1.2 < 1.5, !=1.3.*", ">=1.2,<1.5,!=1.3.*"),
        ("*", ""),
    ],
)
def test_poetrys_constraints(constraint, standard):
    assert [SpecifierSet(side) for side in poetry.alternatives(constraint)] == [SpecifierSet(standard)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_requirements_files(read, tmp_path, encoding):
    (tmp_path / "secret.txt").write_text("hunter2 is it")
    main = f"""# café
        --index-url https://me:hunter2@elsewhere.invalid
        --no-binary :all:
        a[x]==1.0 \\
            --hash=sha256:00 \\
            --hash=sha256:11
            # via -r input.txt
        b >= 2 ; {HERE}  # why
        c ; {ELSEWHERE}
        -r more/inner.txt
        -c limits.txt
        -r ../secret.txt
        -r absent.txt
        -r https://me:hunter2@elsewhere.invalid/r.txt
        -e ./lib[test]
        -e git+https://me:hunter2@elsewhere.invalid/x#egg=Fork
        direct @ https://elsewhere.invalid/direct.whl
        odd===../x
        lib
    """.replace("\n", "\r\n")
    files = {
        "requirements.txt": main,
        "more/inner.txt": "d\n-r ../requirements.txt",
        "limits.txt": "d<3",
        "lib/setup.cfg": "[metadata]\nname = lib",
        "requirements/dev.txt": "e",
        "requirements/tests-min.txt": "b==0.1",
    }
    needs = read(files, encoding=encoding)
    assert asked(needs) == ["a==1.0", "b>=2", "d", "e"]
    assert needs.found[0].hashes == {"sha256:00", "sha256:11"}
    assert [str(need) for need in needs.found if need.role is Role.CONSTRAINT] == ["d<3"]
    assert (needs.found[0].extras, by_url(needs)) == ({"x"}, {"fork", "direct"})
    assert [problem.path for problem in needs.problems] == [*["requirements.txt"] * 2, "../secret.txt", "absent.txt"]
    assert "hunter2" not in repr(needs)


def test_a_file_for_development_is_optional_whoever_includes_it(read):
    files = {"reqs/base.txt": "a", "reqs/all.txt": "-r dev.txt\nb", "reqs/dev.txt": "-r base.txt\nc"}
    assert {need.name: need.group for need in read(files).found} == {"a": None, "b": None, "c": "dev"}


def test_project_files(read):
    standard = """
        [project]
        name = "app"
        dependencies = ["a>1", "near", "fork", "old; python_version < '3.12'"]
        optional-dependencies.all = ["app[b]", "b"]
        [dependency-groups]
        dev = ["c", {include-group = "other"}]
        [tool.uv.sources]
        near = {path = "../near"}
        fork = {git = "https://elsewhere.invalid"}
    """
    with_poetry = """
        [tool.poetry.dependencies]
        python = "^3.9"
        d = {version = "2.1", extras = ["x"]}
        e = [{version = "1", python = "<3.12"}, {version = "2", python = "^3.12"}]
        [tool.poetry.group.test.dependencies]
        f = "*"
    """
    setup_cfg = "[options]\ninstall_requires =\n  g  # why\n  h; python_version<'3'\n[options.extras_require]\nx = i; j"
    setup_py = (
        "raise SystemExit\nBASE = ['k', 'four']\n"
        "setuptools.setup(name='four', install_requires=BASE + ['l'], extras_require={'x': ['m'], 'y': read()})"
    )
    files = {"pyproject.toml": standard, "2/pyproject.toml": with_poetry, "3/setup.cfg": setup_cfg}
    needs = read(files | {"4/setup.py": setup_py}, [".", "2", "3", "4"])
    assert asked(needs) == ["a>1", "b", "c", "d==2.1", "e==2", "f", "g", "i", "j", "k", "l", "m"]
    assert (by_url(needs), needs.problems) == ({"fork"}, [])
    groups = {need.name: need.group for need in needs.found if need.group}
    assert groups == {"b": "all", "c": "dev", "f": "test", "i": "x", "j": "x", "m": "x"}
    assert next(need.text for need in needs.found if need.name == "d") == "d 2.1"


def test_a_part_of_a_project_has_the_projects_needs(read):
    assert asked(read({"requirements.txt": "a", "src/app.py": ""}, below="src")) == ["a"]


@pytest.mark.parametrize(
    "name", [*LOCKS, "Pipfile.lock", "Pipfile", "pyproject.toml", "setup.cfg", "setup.py", "hatch.toml"]
)
def test_a_damaged_file_is_a_warning_and_the_next_is_read(read, name):
    needs = read({name: "\n<<<<<<< hunter2", "requirements.txt": "a"})
    assert ("line 2" in needs.problems[0].reason, "hunter2" in repr(needs)) == (True, False)
    assert (asked(needs), [(problem.path, problem.severity) for problem in needs.problems]) == (
        ["a"],
        [(name, "warning")],
    )


@pytest.mark.parametrize("name", [*LOCKS, "pyproject.toml"])
def test_values_of_the_wrong_kind_stop_nothing(read, name):
    entry = "[1, {name = 'a', version = '1', source = 1, dependencies = [1], markers = 2, marker = '(', archive2 = 1}]"
    text = f"package = {entry}\npackages = {entry}\ntool = 1\nproject = {{name = 1, dependencies = [1, 'a==1']}}"
    assert asked(read({name: text})) == ["a==1"]


def packages(*entries):
    return "".join(f"[[package]]\nname = '{name}'\nversion = '{version}'\n{more}\n" for name, version, more in entries)


@pytest.mark.parametrize(
    "files",
    [
        {
            "pdm.lock": packages(
                ("a", 1, "groups = ['default']\ndependencies = ['b']"),
                ("a", 1, "groups = ['default']\nextras = ['x']\ndependencies = ['a==1']"),
                ("b", 2, "groups = ['default']"),
                ("colour", 1, f'groups = ["default"]\nmarker = "{ELSEWHERE}"'),
            )
        },
        {
            "pdm.lock": packages(
                ("a", 1, ""),
                ("a", 1, f"""extras = ['x']\ndependencies = ['a==1', 'b', "colour; {ELSEWHERE}"]"""),
                ("b", 2, ""),
                ("colour", 1, ""),
            )
        },
        {"requirements.lock": "-e file:.\na==1\n    # via app\n", "requirements-dev.lock": "a==1\nb==2\n    # via a"},
        {
            "pylock.prod.toml": "[[packages]]\nname = 'a'\nversion = '1'",
            "pylock.dev.toml": "[[packages]]\nname = 'b'\nversion = '2'",
        },
        {
            "Pipfile.lock": f"""{{"_meta": {{}}, "default": {{"a": {{"version": "==1"}}}},
            "develop": {{"a": {{"version": "==3"}}, "b": {{"version": "==2"}},
            "colour": {{"version": "==1", "markers": "{ELSEWHERE}"}}}}}}"""
        },
        {"uv.lock": "", "poetry.lock": packages(("a", 1, "dependencies.b = '*'"), ("b", 2, ""))},
        {"uv.lock": packages(("z", 1, "")), "pdm.lock": packages(("a", 1, "dependencies = ['b']"), ("b", 2, ""))},
    ],
    ids=["pdm", "older pdm", "rye", "named standard", "pipenv", "an empty one beside", "another project's beside"],
)
def test_every_common_lock_is_read(read, files):
    needs = read(files | {"pyproject.toml": "[project]\nname = 'app'\ndependencies = ['a[x]>0']"})
    assert {str(need) for need in needs.found if need.role is Role.LOCKED} == {"a==1", "b==2"}
    assert {need.name for need in needs.declared} == {"a"}
    assert [path for path, _ in warnings(needs)] == (["uv.lock"] if "uv.lock" in files else [])


@pytest.mark.parametrize(("python", "expected"), [("3.10", ["lib==1", "old==1"]), ("3.12", ["lib==2", "old==2"])])
def test_an_older_poetry_lock_goes_by_the_declared_markers(read, python, expected):
    declared = (
        "[tool.poetry.dependencies]\nlib = [{version = '^1', python = '<3.11'}, {version = '^2', python = '>=3.11'}]"
    )
    lock = packages(
        ("lib", 1, "dependencies.old = '<2'"), ("lib", 2, "dependencies.old = '*'"), ("old", 1, ""), ("old", 2, "")
    )
    assert asked(read({"pyproject.toml": declared, "poetry.lock": lock}, python=python)) == expected


@pytest.mark.parametrize(("settings", "version"), [("", "1"), ("[tool.uv]\ndefault-groups = ['next']", "2")])
def test_of_uvs_conflicting_groups_the_default_ones_count(read, settings, version):
    lock = """
        version = 1
        conflicts = [
            [{package = "app", group = "dev"}, {package = "app", group = "next"}],
            [{package = "app", extra = "cpu"}, {package = "app", extra = "gpu"}],
        ]
        [[package]]
        name = "app"
        source = {virtual = "."}
        dependencies = [{name = "top"}]
        dev-dependencies = {dev = [{name = "lib", version = "1"}], next = [{name = "lib", version = "2"}]}
        optional-dependencies = {cpu = [{name = "torch", version = "1"}], gpu = [{name = "torch", version = "2"}]}
        [[package]]
        name = "top"
        version = "1"
        dependencies = [
            {name = "lib", version = "2", marker = "extra == 'group-3-app-next' or extra != 'group-3-app-dev'"},
            {name = "lib", version = "1", marker = "extra == 'group-3-app-dev'"},
        ]
        optional-dependencies.unasked = [{name = "other"}]
    """ + packages(("lib", 1, ""), ("lib", 2, ""), ("torch", 1, ""), ("torch", 2, ""), ("other", 1, ""))
    found = asked(read({"uv.lock": lock, "pyproject.toml": settings}))
    assert sorted(found) == [f"lib=={version}", "top==1", "torch==1"]


def test_a_requirement_that_the_lock_lacks_is_still_sought(read):
    declared = "[project]\ndependencies = ['a', 'added']\noptional-dependencies.x = ['unlocked']"
    assert asked(read({"pyproject.toml": declared, "poetry.lock": packages(("a", 1, ""))})) == ["a==1", "added"]


@pytest.mark.parametrize("has_input", [True, False])
def test_a_compiled_file_is_a_lock(read, has_input):
    compiled = "# autogenerated by pip-compile\na==1\n    # via\n    #   -r requirements.in\n    #   c\nb==2  # via a\n"
    needs = read({"requirements.txt": compiled} | ({"requirements.in": "a>0"} if has_input else {}))
    assert [(str(need), need.role) for need in needs.found[:2]] == [("a==1", Role.LOCKED), ("b==2", Role.LOCKED)]
    assert [need.text for need in needs.declared] == ["a>0" if has_input else "a==1"]


@pytest.mark.parametrize(
    "files",
    [
        {
            "pyproject.toml": "[project]\ndynamic = ['dependencies']\n"
            "[tool.setuptools.dynamic]\ndependencies.file = 'd.in'"
        },
        {"pyproject.toml": "[tool.hatch.metadata.hooks.requirements_txt]\nfiles = ['d.in']"},
        {"setup.cfg": "[options]\ninstall_requires = file: d.in"},
        {
            "setup.py": "setup(install_requires=open('deps/run.txt', encoding='utf-8').read().split())",
            "deps/run.txt": "a>1",
        },
        {"setup.py": "NEEDS = []\nNEEDS.append('a>1')\nsetup(install_requires=NEEDS)"},
        {"setup.py": "NEEDS = []\nNEEDS += ['a>1']\nsetup(install_requires=NEEDS)"},
        {"setup.py": "options = dict(install_requires=['a>1'])\nsetup(**options)"},
        {"pyproject.toml": "[tool.hatch.envs.test]\nextra-dependencies = ['a>1', 'b=={matrix:b}']"},
        {"hatch.toml": "[envs.default]\ndependencies = ['a>1']", "pyproject.toml": ""},
        {"pyproject.toml": "[tool.flit.metadata]\nrequires = ['a>1']"},
        {"Pipfile": f"""[packages]\na = '>1'\nb = {{version = '*', markers = "{ELSEWHERE}"}}"""},
        {"backend/requirements.txt": "a>1", "backend/app/__init__.py": ""},
        {"reqs/base-requirements.txt": "a>1"},
        {"requirements.in": "a>1"},
        {"requirements.txt": "a>1", "tests/data/case/requirements.txt": "b", "tests/data/case/x.py": ""},
    ],
)
def test_every_common_way_to_declare_is_read(read, files):
    needs = read(files | {"d.in": "a>1"})
    assert (asked(needs), needs.problems) == (["a>1"], [])


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "import setuptools\nsetuptools.setup(install_requires=computed())"},
        {"setup.py": "NEEDS = ['a']\nif old: NEEDS.append('b')\nsetup(install_requires=NEEDS)"},
        {"pyproject.toml": "[project]\ndynamic = ['dependencies']"},
    ],
)
def test_dependencies_that_are_left_to_code_get_a_warning(read, files):
    ((path, reason),) = warnings(read(files))
    assert (path in files, reason.startswith("line 2 "), "`requirements=`" in reason) == (True, True, True)


def test_a_bad_requirement_is_named_by_its_line_and_not_quoted(read):
    files = {"requirements.txt": "a\n\nPASSWORD=hunter2\nb", "pyproject.toml": "[project]\ndependencies = [\n'c>>1']"}
    needs = read(files)
    assert [(path, reason.partition(":")[0]) for path, reason in warnings(needs)] == [
        ("pyproject.toml", "line 3 is not a requirement"),
        ("requirements.txt", "line 3 is not a requirement"),
    ]
    assert (asked(needs), "hunter2" in repr(needs)) == (["a", "b"], False)


@pytest.mark.parametrize(
    ("folder", "version", "is_own"),
    [("examples/lib", "1", False), ("packages/lib", "1", True), ("packages/lib", "2", False)],
)
def test_a_nested_project_is_no_stand_in_for_what_the_outermost_pins(read, folder, version, is_own):
    files = {
        "requirements.txt": "lib==1",
        f"{folder}/pyproject.toml": f"[project]\nname = 'lib'\nversion = '{version}'",
    }
    assert asked(read(files, [folder])) == ([] if is_own else ["lib==1"])


@pytest.mark.parametrize(
    ("constraint", "allowed"),
    [
        ("^2 || ^1.2", "1.2 1.4.1 2"),
        ("1.0 || 1.4.*", "1 1.4.1"),
        ("<1 || >=2", "0.9 2 3"),
        ("^1 || >=3", "1 1.2 1.4.1 3"),
        ("<2.0 || >2.0", "0.9 1 1.2 1.4.1 3"),
    ],
)
def test_a_version_must_be_in_one_of_poetrys_alternatives(read, constraint, allowed):
    (need,) = read({"pyproject.toml": f"tool.poetry.dependencies.lib = '{constraint}'"}).found
    assert list(filter(need.allows, ["0.9", "1", "1.2", "1.4.1", "2", "3"])) == allowed.split()


@pytest.mark.parametrize("name", ["pyproject.toml", "pylock.toml", "requirements.txt"])
def test_no_link_leads_out_of_the_repository(read, tmp_path, name):
    (tmp_path / "outside").write_text("project.dependencies = ['a']\npackages = [{name = 'a'}]")
    (tmp_path / "repo").mkdir()
    (tmp_path / "repo" / name).symlink_to(tmp_path / "outside")
    needs = read({})
    assert (needs.found, warnings(needs)) == ([], [(name, "it is outside the project, and is not read")])


@pytest.mark.parametrize("name", [".env", ".env.local", "conf/prod.env", "tls.pem"])
def test_a_file_for_secrets_is_not_included(read, name):
    files = {name: "KEY=hunter2\nhunter2", ".requirements.txt": "b"}
    needs = read(files | {"requirements.txt": f"a\n-r {name}\n-r .requirements.txt"})
    assert asked(needs) == ["a", "b"]
    assert warnings(needs) == [(name, "its name is that of a file for secrets, so it is not read")]


def test_an_odd_path_and_an_odd_password_do_no_harm(read):
    files = {
        "pyproject.toml": 'tool.setuptools.dynamic.dependencies.file = "a\\u0000b"',
        "requirements.txt": "a @ https://me:7x/hunter2@elsewhere.invalid/a.zip",
    }
    needs = read(files)
    assert (len(needs.problems), "hunter2" in repr(needs)) == (1, False)
