"""What git tracks, in each form of its index. git says what is right."""

import pytest
from support.git import git, repository
from support.mypy_runs import write

from typeindex.scan.layout import find_layout
from typeindex.source.git_index import read_index

LONG = "/".join(["deep" * 20] * 3)
FILES = dict.fromkeys([f"{LONG}/a.py", "lib/dropped.py", "lib/kept.py", *(f"z/m{n}.py" for n in range(150))], "")


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
@pytest.mark.parametrize("form", ["--index-version=2", "--index-version=4", "--split-index"])
def test_tracked_files_under_an_ignored_folder(tmp_path, hashes, form):
    top = repository(tmp_path / "repo", FILES, f"--object-format={hashes}")
    git(top, "config", "splitIndex.maxPercentChange", "100")
    git(top, "update-index", form)
    write(top, {".gitignore": "lib/\nz/", "lib/added.py": "", "lib/ignored.py": "", "lib/kept.py": "x = 1"})
    git(top, "add", "-f", "lib/added.py", "lib/kept.py")
    git(top, "rm", "--cached", "lib/dropped.py", *(f"z/m{n}.py" for n in range(140)))
    expected = set(git(top, "ls-files").split())
    assert read_index(top).files == expected
    assert {file.as_posix() for file in find_layout(top).files} == expected


def test_an_index_that_cannot_be_read_is_a_warning(tmp_path):
    top = repository(tmp_path / "repo", {"lib/kept.py": ""})
    write(top, {".gitignore": "lib/", ".git/index": "DIRC?"})
    layout = find_layout(top)
    assert list(layout.files.values()) == ["lib.kept"]
    assert ["git's index cannot be read" in problem.reason for problem in layout.problems] == [True]
