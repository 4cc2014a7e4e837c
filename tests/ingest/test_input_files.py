"""Manifests, git's configuration and installed metadata."""

import os

import pytest

from typeindex.ingest.inputs.manifest import COLUMNS, read_manifest
from typeindex.ingest.inputs.projects import name_project
from typeindex.source.distributions import describe, recorded_sources


@pytest.mark.parametrize(
    ("text", "labels"),
    [
        ("label,path\n#123,shop.zip\n# old, unused\n#note\n#to do, later\nv2,b\n", ["#123", "v2"]),
        ("path,label\n#old.zip,v1\nshop.zip,#123\n", ["#123"]),
        ("project,path,label\n#shop,old.zip,v1\nshop,new.zip,v2\n", ["v2"]),
    ],
)
def test_a_label_is_no_comment(tmp_path, text, labels):
    (tmp_path / "list").write_text(text)
    assert [line.label for line in read_manifest(tmp_path / "list")[0]] == labels


def test_further_columns(tmp_path):
    (tmp_path / "list").write_text("path,rev,env\nshop,v1,\n")
    (line,), unknown, _ = read_manifest(tmp_path / "list", (*COLUMNS, "env", "rev"))
    assert (line.further, unknown) == ({"rev": "v1"}, [])
    assert read_manifest(tmp_path / "list")[1] == ["rev"]


@pytest.mark.parametrize(
    ("config", "remote"),
    [
        ('[remote "a"]\nurl = x\n[remote "origin"]\nurl = git@example.com:Us/shop.git\n', "example.com/us/shop"),
        ('[remote "a"]\r\n\turl = "https://me:pw@example.com/shop"\r\n\turl = mirror\r\n', "example.com/shop"),
        ('[remote "a"]\nfetch = x\n[remote "b"]\nurl = /srv/shop\n', "/srv/shop"),
        ('[remote "origin"]\nurl = ..\\\\shop\n', "..\\\\shop"),
        ("[include]\npath = pipe\n", None),
        ("[remote\n", None),
    ],
)
def test_a_remote(tmp_path, config, remote):
    (tmp_path / ".git").mkdir()
    os.mkfifo(tmp_path / ".git/pipe")
    (tmp_path / ".git/config").write_text(config)
    assert name_project(None, tmp_path, tmp_path).remote == remote


@pytest.mark.parametrize(
    ("content", "expected"),
    [(b"Name: A_b\nVersion: 1\nAuthor: \xff\n", ("a-b", "1")), (b"Name: a\n", None), (b"\0\xff", None), (b"", None)],
)
def test_damaged_metadata(tmp_path, content, expected):
    (tmp_path / "METADATA").write_bytes(content)
    assert describe(tmp_path) == expected


def test_metadata_in_pipes(tmp_path):
    for name in ("METADATA", "PKG-INFO", "RECORD"):
        os.mkfifo(tmp_path / name)
    assert (describe(tmp_path), list(recorded_sources(tmp_path))) == (None, [])
