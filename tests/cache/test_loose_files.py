"""Data files as people save and paste them."""

import json
import shutil

import pytest
from support import column, one, rows, run, view_rows
from support.databases import on_both, only_sqlite
from support.mypy_runs import BINARY_FILES, JSON_FILES

pytestmark = only_sqlite

SOURCE = """
    from typing import Final, Literal
    NAME: Final = "é | 🦒"
    class C:
        size: int
        def größe(self, mode: Literal["a|b", "c"] = "c") -> "C | None": ...
"""


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


def pretty(text, **options):
    return json.dumps(json.loads(text), ensure_ascii=False, **{"indent": 2, **options})


FORMS = {
    "title": lambda text: f".mypy_cache/3.13/m.data.json\n\n{text}\n".encode(),
    "fence": lambda text: f"Here it is {{sic}}:\n```json\n{pretty(text)}\n```\nThanks!".encode(),
    "cell": lambda text: f"| {text} |".encode(),
    "escaped cell": lambda text: ("| data |\n|---|\n| " + text.replace("|", "\\|") + " |\n").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: pretty(text).encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "utf-16-le": lambda text: text.encode("utf-16-le"),
    "utf-32": lambda text: text.encode("utf-32"),
    "crlf": lambda text: pretty(text).replace("\n", "\r\n").encode(),
    "cr and tabs": lambda text: pretty(text, indent="\t").replace("\n", "\r").encode(),
    "ascii": lambda text: json.dumps(json.loads(text)).encode(),
    "key order": lambda text: json.dumps(reversed_keys(json.loads(text))).encode(),
    "trailing lines": lambda text: f"\n\n{text}\n\n".encode(),
}


def test_every_saved_form_gives_the_clean_rows(checked, index, tmp_path):
    clean = checked(SOURCE, JSON_FILES) / ".mypy_cache/3.13/m.data.json"
    index.ingest(clean, project="clean")
    expected = view_rows(index, "project = 'clean'")
    assert one(index, "SELECT value FROM symbols WHERE name = 'NAME'") == "'é | 🦒'"
    for name, form in FORMS.items():
        path = tmp_path / f"{name}.txt"
        path.write_bytes(form(clean.read_text("utf-8")))
        assert index.ingest(path, project=name).is_complete, name
        assert view_rows(index, f"project = '{name}'") == expected, name
    shutil.copy(checked(SOURCE, BINARY_FILES) / ".mypy_cache/3.13/m.data.ff", tmp_path / "upload.bin")
    index.ingest(tmp_path / "upload.bin", project="binary")
    assert view_rows(index, "project = 'binary'") == expected


@on_both
def test_the_files_of_one_call_make_one_snapshot(checked, db, index, tmp_path):
    cache = checked(SOURCE, JSON_FILES) / ".mypy_cache/3.13"
    (tmp_path / "cut.json").write_bytes((cache / "abc.data.json").read_bytes()[:500])
    files = [cache / "m.data.json", cache / "m.meta.json", cache / "enum.data.json", "cut.json"]
    result = run("ingest", *files, "--project", "p", db=db, status=3)
    assert "cut.json: it is cut short" in result.stderr
    assert rows(index, "SELECT module, has_imports FROM modules ORDER BY 1") == [("enum", False), ("m", True)]
    assert rows(index, "SELECT python_version, is_complete FROM snapshots") == [(None, False)]
    assert "no_meta" in column(index, "SELECT code FROM problems WHERE module = 'enum'")
    assert "may lack some results" in run("returns", "m.C", db=db).stderr


@pytest.mark.parametrize("separator", ["", "\n\nnext.json\n"])
def test_a_second_module_in_one_file_is_not_dropped_silently(checked, db, tmp_path, separator):
    cache = checked(SOURCE, JSON_FILES) / ".mypy_cache/3.13"
    texts = [(cache / name).read_text("utf-8") for name in ("m.data.json", "abc.data.json")]
    (tmp_path / "two.txt").write_text(separator.join(texts), "utf-8")
    assert "two.txt: it holds 2 JSON objects" in run("ingest", "two.txt", db=db, status=2).stderr
