"""How a baseline's entries are matched, and how its file is replaced."""

import json
import subprocess
import sys

import pytest

from typeindex import Violation
from typeindex.query import baseline


@pytest.mark.parametrize(
    ("entry", "is_accepted"),
    [
        ({"name": "f", "module": "m", "count": 2}, True),
        ({"count": 2, "module": "m", "name": "f"}, True),
        ({"name": "f", "module": "m", "count(*)": 2}, True),
        ({"count(*)": 2, "module": "m", "name": "f"}, True),
        ({"name": "f", "col": 9, "module": "m", "end_col": 12, "count": 2}, True),
        ({"module": "f", "name": "m", "count": 2}, False),
        ({"name": "f", "module": "m"}, False),
    ],
)
def test_values_are_matched_by_name_then_by_place(tmp_path, entry, is_accepted):
    (path := tmp_path / "known.jsonl").write_text(json.dumps({"row": entry, "rule": "r"}))
    found = [Violation("r", "", {"name": "f", "line": 3, "col": 1, "end_col": 4, "module": "m", "count": 2})]
    assert baseline.sift(found, baseline.read(path)) == (([], []) if is_accepted else (found, [("r", entry, None)]))


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (folder := tmp_path / "rules").mkdir()
    (path := folder / "known.jsonl").write_text(old := '{"rule": "r", "row": {"name": "f"}}\n')
    program = """if True:
        import pathlib, resource, sys
        from typeindex import Violation
        from typeindex.query import baseline
        resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10))
        baseline.write(pathlib.Path(sys.argv[1]), [Violation("r", "", {"name": "g"})])"""
    result = subprocess.run([sys.executable, "-c", program, path], capture_output=True, text=True)
    assert f"InputError: {path}: File too large." in result.stderr
    assert (path.read_text(), list(folder.iterdir())) == (old, [path])


def test_a_link_and_permissions_stay(tmp_path):
    (real := tmp_path / "real.jsonl").touch(0o640)
    (link := tmp_path / "link.jsonl").symlink_to(real)
    baseline.write(link, [Violation("r", "", {"name": "g"})])
    assert (link.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert baseline.read(real) == [("r", {"name": "g"}, None)]
