"""Which files a scan takes, and what it calls them. None of these tests runs mypy."""

import os
from pathlib import Path

import pytest
from support.mypy_runs import write

from typeindex.errors import InputError
from typeindex.scan.layout import find_layout, installed_layout, is_test, package_layout


def names(layout):
    return {file.as_posix(): module for file, module in layout.files.items()}


def problems(layout):
    return {problem.path: (problem.severity, problem.code) for problem in layout.problems}


def check(folder, expected, contents=(), **options):
    """Writes the files of `expected`, and compares their modules. None stands for a file that is left out."""
    layout = find_layout(write(folder, dict.fromkeys(expected, "") | dict(contents)), **options)
    assert names(layout) == {file: module for file, module in expected.items() if module}
    return layout


def test_a_simple_project_is_named_from_its_top_and_from_src(tmp_path):
    expected = {
        "src/shop/__init__.py": "shop",
        "src/shop/stubbed.py": None,
        "src/shop/stubbed.pyi": "shop.stubbed",
        "src/shop/setup.py": "shop.setup",
        "tests/unit/test_cart.py": "tests.unit.test_cart",
        "scripts/a.py": "scripts.a",
        "scripts/b.py": "scripts.b",
        "web/src/page.py": "web.src.page",
        "my-tool/run.py": "run",
        "my-tool/deep/kit/__init__.py": "kit",
        "other-stubs/__init__.pyi": "other",
        "-v.py": "-v",
        "build/lib/shop/__init__.py": None,
        "build/lib.linux-x86_64-cpython-311/shop/__init__.py": None,
        "build/lib/own.py": "build.lib.own",
        "build/lib/inner.py": "build.lib.inner",
        "src/shop/inner.py": "shop.inner",
        "web/build/lib/shop.py": "web.build.lib.shop",
        "build/release.py": "build.release",
        "tools/pyvenv.cfg": None,
        "tools/bin/activate_this.py": None,
        ".tox/x.py": None,
        "node_modules/x.py": None,
    }
    layout = check(tmp_path, expected, {"scripts/a.py": "import b"})
    assert (layout.top, layout.roots[:2]) == (tmp_path, (Path("src"), Path()))
    assert [problem.reason for problem in layout.problems] == ["it is taken for a built copy of src/shop"] * 2


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"" = "lib"}'),
        ("pyproject.toml", '[tool.setuptools]\npackage-dir = {"acme.kit" = "lib/acme/kit"}'),
        ("pyproject.toml", '\ufeff[tool.setuptools.packages.find]\r\nwhere = ["lib"]'),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "acme", from = "lib"}]'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\npackages = ["lib/acme"]'),
        ("pyproject.toml", '[tool.hatch.build]\nsources = ["lib"]'),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel.sources]\nlib = ""'),
        ("pyproject.toml", '[tool.pdm.build]\npackage-dir = "lib"'),
        ("pyproject.toml", '[tool.maturin]\npython-source = "lib"'),
        ("pyproject.toml", '[tool.uv.build-backend]\nmodule-root = "lib"'),
        ("pyproject.toml", '[tool.mypy]\nmypy_path = "absent:$MYPY_CONFIG_FILE_DIR/lib"'),
        ("pyproject.toml", '[tool.typeindex]\nroots = ["lib"]'),
        ("setup.cfg", "[options]\npackage_dir =\n  = lib\n"),
        ("setup.cfg", "[options.packages.find]\nwhere = lib\n"),
        ("setup.cfg", "[mypy]\nmypy_path = absent, lib\n"),
        ("setup.py", "import setuptools\nDIRS = {'': 'lib'}\nsetuptools.setup(package_dir=DIRS)\nraise SystemExit"),
        ("setup.py", "from setuptools import *\nsetup(packages=find_namespace_packages(where='lib'))"),
    ],
)
@pytest.mark.parametrize("project", ["", "packages/kit/"])
def test_a_declared_root_starts_the_names(tmp_path, project, file, text):
    layout = find_layout(write(tmp_path, {project + file: text, f"{project}lib/acme/kit/__init__.py": ""}))
    assert names(layout)[f"{project}lib/acme/kit/__init__.py"] == "acme.kit"
    assert set(layout.roots) - {Path(), Path(project)} == {Path(project, "lib")}
    assert (layout.projects, layout.problems) == ((Path(project),), ())
    assert f"{project}lib" in layout.notes[0]


def test_a_folder_that_is_installed_under_another_name(tmp_path):
    text = '[tool.setuptools]\npackage-dir = {kiln = "src"}'
    check(tmp_path, {"src/__init__.py": "kiln", "src/fire.py": "kiln.fire"}, {"pyproject.toml": text})


def test_nested_projects_by_convention(tmp_path):
    expected = {
        "packages/web/src/shopweb/__init__.py": "shopweb",
        "packages/web/tests/conftest.py": "packages.web.tests.conftest",
        "packages/core/shopcore/__init__.py": "shopcore",
        "packages/core/tests/conftest.py": "packages.core.tests.conftest",
        "members/a/src/member.py": "member",
        "kiln/kiln/__init__.py": "kiln",
        "kiln/tests/test_it.py": "kiln_.tests.test_it",
        "kiln/kiln/template/demo/__init__.py": "kiln.template.demo",
    }
    projects = ["packages/web", "packages/core", "kiln", "kiln/kiln/template"]
    contents = {f"{project}/pyproject.toml": "" for project in projects}
    check(tmp_path, expected, contents | {"pyproject.toml": '[tool.uv.workspace]\nmembers = ["members/*"]'})


def test_namespace_packages_keep_their_parents(tmp_path):
    expected = {
        "one-dist/src/acme/api/__init__.py": "acme.api",
        "two-dist/acme/flat/__init__.py": "acme.flat",
        "three-dist/corp/told/__init__.py": "corp.told",
        "three-dist/misc/untold/__init__.py": "untold",
        "old-a/src/old/__init__.py": "old",
        "old-a/src/old/a.py": "old.a",
        "old-b/src/old/__init__.py": "old_b.src.old",
        "old-b/src/old/b.py": "old.b",
    }
    shared = {f"old-{end}/src/old/__init__.py": "__path__ = extend_path(__path__, __name__)" for end in "ab"}
    check(tmp_path, expected, shared | {"one-dist/src/acme/api/__init__.py": "from corp import (\n a, # b\n told)"})


def test_a_package_that_imports_itself_shows_its_root(tmp_path):
    expected = {
        "backend/app/__init__.py": "app",
        "backend/app/db.py": "app.db",
        "tests/redis/__init__.py": "tests.redis",
    }
    check(tmp_path, expected, {"backend/app/__init__.py": "import app.db", "tests/redis/__init__.py": "import redis"})


def test_files_of_one_name_are_all_kept(tmp_path):
    expected = {
        "main.py": "main",
        "tool-a/main.py": "tool_a.main",
        "tool-a/setup.py": "tool_a.setup",
        "tool-a/json.py": "tool_a.json",
        "tool-a/tests/conftest.py": "tool_a.tests.conftest",
        "tool-b/setup.py": "tool_b.setup",
        "tool-b/tests/conftest.py": "tool_b.tests.conftest",
        "tool.b/setup.py": "tool_b.setup_",
        "tool-c/__init__.py": "tool_c",
        "tool-c/part.py": "tool_c.part",
        "twin/__init__.py": "twin",
        "twin.py": "twin_",
        "twin-stubs/__init__.pyi": "twin_stubs",
    }
    assert check(tmp_path, expected).problems == ()


def test_packages_of_one_name_that_both_import_it_are_a_warning(tmp_path):
    expected = {f"{service}/app/{module}.py": f"{service}.app.{module}" for service in "ab" for module in ("db", "run")}
    contents = {"a/pyproject.toml": "", "b/setup.cfg": "", "a/app/run.py": "import app.db"}
    layout = check(tmp_path, expected, contents | {"b/app/run.py": "from app import db"})
    assert problems(layout) == dict.fromkeys("ab", ("warning", "ambiguous_import"))
    assert names(find_layout(tmp_path, [Path("b")]))["b/app/db.py"] == "app.db"


@pytest.mark.parametrize("statement", ["from src.a import A", "from src import a", "if 1: import os, src.a as b"])
def test_a_project_that_imports_from_src(tmp_path, statement):
    layout = check(tmp_path, {"src/a.py": "src.a", "main.py": "main"}, {"main.py": statement})
    assert (layout.roots, layout.notes) == ((Path(),), ())


def test_a_declaration_that_the_code_contradicts_is_not_followed(tmp_path):
    expected = {"src/a.py": "src.a", "app/__init__.py": "app", "app/db.py": "app.db"}
    text = '[tool.setuptools.packages.find]\nwhere = ["src"]\n[tool.mypy]\nmypy_path = "app"'
    check(tmp_path, expected, {"pyproject.toml": text, "app/db.py": "import src.a"})


def test_a_root_is_not_searched_if_an_import_would_find_a_file_twice(tmp_path):
    expected = {"src/a.py": "a", "src/b.py": "b", "main.py": "main"}
    assert check(tmp_path, expected, {"main.py": "import a, b, src.a"}).roots == (Path("src"),)


def test_an_examples_tests_do_not_cost_the_project_its_root(tmp_path):
    expected = {"tests/a.py": "tests.a", "demo/app.py": "app", "demo/tests/a.py": "demo.tests.a"}
    assert check(tmp_path, expected, {"demo/pyproject.toml": ""}).roots == (Path(), Path("demo"))


def test_a_part_keeps_its_full_name(tmp_path):
    files = ["top/__init__.py", "top/sub/__init__.py", "top/sub/m.py", "loose.py", "src/acme/kit/__init__.py"]
    write(tmp_path, dict.fromkeys([*files, "pyproject.toml"], ""))
    for part, top, modules in [
        ("top/sub", "", ["top.sub", "top.sub.m"]),
        ("top/sub/m.py", "", ["top.sub.m"]),
        ("loose.py", "", ["loose"]),
        ("src/acme/kit", "src", ["acme.kit"]),
    ]:
        layout = find_layout(tmp_path / part)
        assert (layout.top, list(layout.files.values()), layout.roots) == (tmp_path / top, modules, (Path(),))


def test_odd_files_are_reported_and_never_opened(tmp_path):
    write(tmp_path / "my-app", {"good.py": "", "bell\a.py": "", "__init__.py": "", "a/setup.cfg": "?", ".git/HEAD": ""})
    folder = tmp_path / "my-app"
    for name in ("pipe.py", "pyproject.toml", ".gitignore"):
        os.mkfifo(folder / name)
    for name, target in {"dangling.py": "nowhere", "again": ".", "itself.py": "itself.py"}.items():
        (folder / name).symlink_to(target)
    layout = find_layout(folder)
    assert names(layout) == {"good.py": "good"}
    assert problems(layout) == {
        **dict.fromkeys(["bell\\x07.py", "__init__.py"], ("error", "blocked")),
        **dict.fromkeys(["pipe.py", "dangling.py", "itself.py"], ("error", "unreadable")),
        **dict.fromkeys(["pyproject.toml", "a/setup.cfg"], ("warning", "project_file")),
        "again": ("warning", "passed_over"),
    }


def test_a_declared_root_outside_is_a_warning(tmp_path):
    write(tmp_path, {"app/pyproject.toml": '[tool.mypy]\nmypy_path = "../shared"', "app/a.py": "", "shared/b.py": ""})
    layout = find_layout(tmp_path / "app")
    assert (layout.roots, [problem.code for problem in layout.problems]) == ((Path(),), ["project_file"])


def test_roots_and_exclusions_from_the_user(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    expected = {"a/x.py": "x", "b/y.py": "y", "tests/data/deep/z.py": None, "a/x_pb2.py": None, "old/w.py": None}
    contents = {"pyproject.toml": '[tool.typeindex]\nexclude = ["./old"]'}
    check(Path("app"), expected, contents, roots=[Path("a"), Path("app/b")], exclude=["tests/data/**", "*_pb2.py"])


@pytest.mark.parametrize(
    ("settings", "options", "words"),
    [
        ('roots = "lib"', {}, "roots must be a list of strings"),
        ('root = ["lib"]', {}, "has no setting 'root'"),
        ('roots = ["absent"]', {}, "'absent' is not a folder"),
        ('tests = ["../x"]', {}, "is not a pattern for paths in the project"),
        ("", {"roots": [Path("..")]}, "is outside"),
        ("", {"exclude": [""]}, "is not a pattern"),
        ("", {"exclude": ["[a"]}, "is not a valid pattern"),
    ],
)
def test_bad_settings_are_explained(tmp_path, settings, options, words):
    with pytest.raises(InputError, match=words):
        find_layout(write(tmp_path, {"pyproject.toml": f"[tool.typeindex]\n{settings}"}), **options)


def test_the_projects_own_patterns_say_what_is_a_test(tmp_path):
    files = ["qa/deep/a.py", "app/check_b.py", "tests/test_c.py", "kit/test/d.py", "kit/pyproject.toml"]

    def tests():
        layout = find_layout(tmp_path)
        return {file.stem for file, module in layout.files.items() if is_test(layout, file, module)}

    write(tmp_path, dict.fromkeys(files, ""))
    assert tests() == {"test_c", "d"}
    write(tmp_path, {"pyproject.toml": '[tool.typeindex]\ntests = ["qa", "check_*.py"]'})
    assert tests() == {"a", "check_b"}


def test_installed_packages(tmp_path):
    files = ["lib/__init__.py", "lib/sub/m.py", "lib-stubs/__init__.pyi", "only-stubs/__init__.pyi", "six.py"]
    sites = [tmp_path / "absent", write(tmp_path / "site", dict.fromkeys(files, ""))]
    assert names(package_layout("lib", sites)) == {"lib/__init__.py": "lib", "lib/sub/m.py": "lib.sub.m"}
    assert names(package_layout("lib.sub.m", sites)) == {"lib/sub/m.py": "lib.sub.m"}
    assert names(package_layout("only", sites)) == {"only-stubs/__init__.pyi": "only"}
    assert package_layout("six", sites).top == sites[1]
    record = ["six.py", "lib/sub/m.py", "lib/data.txt", "../../bin/tool.py", "/etc/tool.py"]
    assert names(installed_layout(sites[1], record)) == {"six.py": "six", "lib/sub/m.py": "lib.sub.m"}
    with pytest.raises(InputError, match="no such package"):
        package_layout("absent", sites)


@pytest.mark.parametrize("stray", ["src/__init__.py", "__init__.py"])
@pytest.mark.parametrize(
    "sign", [{"pyproject.toml": '[tool.setuptools.packages.find]\nwhere = ["src"]'}, {"use.py": "import acme.core"}]
)
@pytest.mark.parametrize("part", ["", "src/acme"])
def test_declared_roots_and_imports_outweigh_a_stray_init(tmp_path, stray, sign, part):
    files = dict.fromkeys([stray, "pyproject.toml", "src/acme/__init__.py", "src/acme/core.py"], "")
    layout = find_layout(write(tmp_path / "repo", files | sign) / part)
    assert {"acme", "acme.core"} <= set(layout.files.values())
    assert layout.problems == ()


def test_a_project_that_is_itself_a_package_stays_one(tmp_path):
    files = {"__init__.py": "from . import core", "core.py": "", "pyproject.toml": ""}
    assert set(find_layout(write(tmp_path / "kit", files)).files.values()) == {"kit", "kit.core"}


@pytest.mark.parametrize(
    ("file", "text", "module"),
    [
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "kit", from = "lib", to = "acme"}]', "acme.kit.m"),
        ("pyproject.toml", '[tool.poetry]\npackages = [{include = "*", from = "lib/kit", to = "acme"}]', "acme.m"),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel]\nsources = {"lib" = "acme"}', "acme.kit.m"),
        ("pyproject.toml", '[tool.hatch.build]\nonly-include = ["lib"]\nsources = {"" = "acme"}', "acme.lib.kit.m"),
        ("pyproject.toml", '[tool.hatch.build.targets.wheel.force-include]\n"lib/kit" = "acme/x"', "acme.x.m"),
        ("pyproject.toml", '[tool.hatch.build.force-include]\n"lib/kit/m.py" = "acme/n.py"', "acme.n"),
        ("hatch.toml", '[build.targets.wheel]\npackages = ["lib/kit"]', "kit.m"),
        ("pyproject.toml", '[tool.scikit-build]\nwheel.packages = ["lib/kit"]', "kit.m"),
        ("pyproject.toml", '[tool.scikit-build.wheel.packages]\n"acme/kit" = "lib/kit"', "acme.kit.m"),
    ],
)
def test_modules_have_the_names_that_the_wheel_gives_them(tmp_path, file, text, module):
    check(tmp_path, {"lib/kit/m.py": module, "tests/test_m.py": "tests.test_m"}, {"pyproject.toml": "", file: text})


def test_tests_import_their_neighbours_by_plain_name(tmp_path):
    expected = {
        "tests/test_a.py": "tests.test_a",
        "tests/clear.py": "clear",
        "tests/fakes/__init__.py": "fakes",
        "tests/redis.py": "tests.redis",
        "tests/unused.py": "tests.unused",
        "app.py": "app",
        "shop/__init__.py": "shop",
        "shop/tests/test_b.py": "shop.tests.test_b",
        "shop/tests/fixtures.py": "fixtures",
    }
    imports = {"tests/test_a.py": "import clear, fakes, redis", "shop/tests/test_b.py": "import fixtures"}
    check(tmp_path, expected, imports | {"app.py": "import redis"})
