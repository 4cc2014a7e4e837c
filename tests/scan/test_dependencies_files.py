"""What is read from lock files, requirements files and project files. No test here starts pip."""

import sys
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from typeindex.scan.dependencies import poetry
from typeindex.scan.dependencies.projects import read_declarations
from typeindex.scan.records import Layout

HERE = f"sys_platform == '{sys.platform}'"
ELSEWHERE = "sys_platform == 'plan9'"


@pytest.fixture
def read(tmp_path):
    def read(files, projects=(), below="", encoding="utf-8"):
        for name, text in (files | {".git/HEAD": ""}).items():
            (tmp_path / "repo" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "repo" / name).write_bytes(text.encode(encoding))
        return read_declarations(Layout(tmp_path / "repo" / below, {}, (), tuple(map(Path, projects))), "3.12")[0]

    return read


def asked(needs):
    return [str(need) for need in needs.found if not need.is_constraint and need.name not in needs.local]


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
    assert (asked(needs), needs.local, needs.by_url) == (["a-b==1.0", "c==2"], {"member"}, {"fork": "pylock.toml"})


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
    assert asked(needs) == ["top==1", "direct==1", "extra==1", "split==1", "dev==1"]
    assert (needs.local, list(needs.by_url)) == ({"near"}, ["fork"])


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
            # via b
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
    assert [str(need) for need in needs.found if need.is_constraint] == ["d<3"]
    assert (needs.found[0].extras, set(needs.by_url)) == ({"x"}, {"fork", "direct"})
    assert [problem.path for problem in needs.problems] == [*["requirements.txt"] * 2, "../secret.txt", "absent.txt"]
    assert "hunter2" not in repr(needs)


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
    assert asked(needs) == ["a>1", "fork", "b", "c", "d==2.1", "e==2", "f", "g", "i", "j", "k", "l", "m"]
    assert (needs.by_url, needs.problems) == ({"fork": "pyproject.toml"}, [])


def test_a_part_of_a_project_has_the_projects_needs(read):
    assert asked(read({"requirements.txt": "a", "src/app.py": ""}, below="src")) == ["a"]


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock", "pylock.toml", "pyproject.toml", "setup.cfg"])
def test_a_damaged_file_is_a_warning_and_the_next_is_read(read, name):
    needs = read({name: "<<<<<<< HEAD", "requirements.txt": "a"})
    assert (asked(needs), [(problem.path, problem.severity) for problem in needs.problems]) == (
        ["a"],
        [(name, "warning")],
    )


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock", "pylock.toml", "pyproject.toml"])
def test_values_of_the_wrong_kind_stop_nothing(read, name):
    entry = "[1, {name = 'a', version = '1', source = 1, dependencies = [1], markers = 2, marker = '(', archive2 = 1}]"
    text = f"package = {entry}\npackages = {entry}\ntool = 1\nproject = {{name = 1, dependencies = [1, 'a==1']}}"
    assert asked(read({name: text})) == ["a==1"]
