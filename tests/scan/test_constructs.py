"""The view `constructs`: statements, comments and some expressions."""

import ast
import io
import sysconfig
import tokenize
from collections import Counter
from pathlib import Path

import pytest
from support import records, rows, run
from support.mypy_runs import write

from typeindex.model.constructs import EXPRESSIONS
from typeindex.source.constructs import find_constructs

SOURCE = """\
'''A module.'''
from . import other  # TODO: the password is hunter2
import logging, os.path
class Box:
    @staticmethod
    def fill(items, key=lambda item: item or 0):
        global seen
        try:
            logging.info(f"{items:>{key}}")
        except (OSError, os.error):
            pass
        except:  # pylint: disable=bare-except
            if items:
                raise
            elif key and items and seen:
                raise ValueError from None
            else:
                if seen:
                    return
        def inner():
            yield [item for item in items]
        # FIXME
"""
FILL = "pkg.box.Box.fill"


@pytest.fixture
def scanned(index, tmp_path):
    index.scan(write(tmp_path / "app", {"pkg/__init__.py": "", "pkg/other.py": "", "pkg/box.py": SOURCE}))
    return index


def test_each_construct_has_its_place(scanned, db):
    query = """
        SELECT line, kind, detail, parent_kind, part, depth, function_line, user_fullname
        FROM constructs WHERE path = 'pkg/box.py' ORDER BY line, number
    """
    assert rows(scanned, query) == [
        (1, "Expr", "docstring", None, None, 0, None, "pkg.box"),
        (2, "ImportFrom", ".", None, None, 0, None, "pkg.box"),
        (2, "Comment", "TODO", None, None, 0, None, "pkg.box"),
        (3, "Import", "logging, os.path", None, None, 0, None, "pkg.box"),
        (4, "ClassDef", "Box", None, None, 0, None, "pkg.box"),
        (6, "FunctionDef", "fill", "ClassDef", "body", 0, None, FILL),
        (6, "Lambda", None, "FunctionDef", "args", 0, None, FILL),
        (6, "BoolOp", "or", "Lambda", "body", 0, 6, FILL),
        (7, "Global", "seen", "FunctionDef", "body", 0, 6, FILL),
        (8, "Try", None, "FunctionDef", "body", 0, 6, FILL),
        (9, "Expr", "Call", "Try", "body", 1, 6, FILL),
        (9, "JoinedStr", None, "Expr", "value", 1, 6, FILL),
        (10, "ExceptHandler", "OSError, os.error", "Try", "handlers", 0, 6, FILL),
        (11, "Pass", None, "ExceptHandler", "body", 1, 6, FILL),
        (12, "ExceptHandler", "bare", "Try", "handlers", 0, 6, FILL),
        (12, "Comment", "pylint", None, None, 0, 6, FILL),
        (13, "If", None, "ExceptHandler", "body", 1, 6, FILL),
        (14, "Raise", "bare", "If", "body", 2, 6, FILL),
        (15, "If", "elif", "If", "orelse", 1, 6, FILL),
        (15, "BoolOp", "and", "If", "test", 1, 6, FILL),
        (16, "Raise", "from", "If", "body", 2, 6, FILL),
        (18, "If", None, "If", "orelse", 2, 6, FILL),
        (19, "Return", "bare", "If", "body", 3, 6, FILL),
        (20, "FunctionDef", "inner", "FunctionDef", "body", 0, 6, FILL),
        (21, "Expr", "Yield", "FunctionDef", "body", 0, 20, FILL),
        (21, "Yield", None, "Expr", "value", 0, 20, FILL),
        (21, "ListComp", None, "Yield", "value", 0, 20, FILL),
        (22, "Comment", "FIXME", None, None, 0, 6, FILL),
    ]
    assert rows(scanned, "SELECT line, passed_to FROM constructs WHERE passed_to IS NOT NULL") == [(9, "logging.info")]
    assert records("sql", "--named", "swallowed-exceptions", db=db) == [
        {"project": "app", "path": "pkg/box.py", "line": 11, "caught": "OSError, os.error"}
    ]


def test_comments_are_found_in_the_file_s_own_encoding():
    source = '# coding: shift_jis\r\nx = "表"  # TODO "#no"\r\n'.encode("shift_jis")
    assert [(each.line, each.detail) for each in find_constructs(source)] == [(2, None), (1, None), (2, "TODO")]


def test_a_form_feed_resets_only_the_indentation_that_it_stands_in():
    source = b"  \fdef f():\n pass\n # TODO \f\n# FIXME\n"
    comments = [each for each in find_constructs(source) if each.kind == "Comment"]
    assert [(each.detail, each.function_line) for each in comments] == [("TODO", 1), ("FIXME", None)]


def test_a_stub_has_those_of_the_source_beside_it(index, tmp_path):
    index.scan(write(tmp_path / "app", {"lib.py": "assert 1", "lib.pyi": "size: int", "only.pyi": "size: int"}))
    assert rows(index, "SELECT path, kind FROM constructs") == [("lib.py", "Assert")]


def test_a_file_that_is_too_new_to_parse_is_told(index, db, tmp_path):
    index.scan(write(tmp_path / "app", {"new.py": "print(t'{1}')", "old.py": "pass"}), python="3.14")
    known = rows(index, "SELECT module FROM modules WHERE has_constructs ORDER BY module")
    can_parse = hasattr(ast, "TemplateStr")
    assert known == [("new",)] * can_parse + [("old",)]
    hint = run("sql", "SELECT count(*) FROM constructs", db=db).stderr
    assert ("The constructs of 1 module (app) are unknown" in hint) != can_parse


@pytest.mark.parametrize("name", ["argparse.py", "asyncio/base_events.py", "dataclasses.py", "typing.py"])
def test_the_counts_are_those_of_ast_and_tokenize(name):
    source = Path(sysconfig.get_path("stdlib"), name).read_bytes()
    nodes = list(ast.walk(ast.parse(source)))
    formats = {node.format_spec for node in nodes if isinstance(node, ast.FormattedValue)}
    expected = Counter(
        (type(node).__name__, (node.pattern if isinstance(node, ast.match_case) else node).lineno)
        for node in nodes
        if isinstance(node, ast.stmt | ast.ExceptHandler | ast.match_case) or type(node).__name__ in EXPRESSIONS
        if node not in formats
    )
    tokens = tokenize.tokenize(io.BytesIO(source).readline)
    expected.update(("Comment", token.start[0]) for token in tokens if token.type == tokenize.COMMENT)
    assert Counter((each.kind, each.line) for each in find_constructs(source)) == expected
