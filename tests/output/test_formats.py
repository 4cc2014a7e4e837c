import csv
import io
import json
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from support import run

from typeindex.output.formats import FORMATS


def render(name, columns, rows):
    return "".join(FORMATS[name](columns, iter(rows)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("table", "name   n  type\n-----  -  ----\ngröße  1\n"),
        ("json", '[\n{"name":"größe","n":1,"type":null}\n]\n'),
        ("jsonl", '{"name":"größe","n":1,"type":null}\n'),
        ("csv", "name,n,type\ngröße,1,\n"),
        ("markdown", "| name | n | type |\n| --- | --- | --- |\n| größe | 1 |  |\n"),
    ],
)
def test_each_format(zoo_db, name, expected):
    query = "SELECT name, 1 AS n, type_params AS type FROM functions WHERE name = 'größe'"
    assert run("sql", query, "--format", name, db=zoo_db).stdout == expected


def test_no_rows():
    assert [render(name, ["a"], []) for name in FORMATS] == ["a\n-\n", "[]\n", "", "a\n", "| a |\n| --- |\n"]


def test_csv_cells_cannot_be_formulas():
    dangerous = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", "\r=1", " =1", "-1+2"]
    harmless = ["a=b", "-2", "-2.5e3", 'say "hi", twice\n', "a\rb"]
    text = render("csv", ["=head"], [[value] for value in dangerous + harmless] + [[-7]])
    cells = [cell for (cell,) in csv.reader(io.StringIO(text, newline=""))]
    assert cells == ["'=head", *(f"'{value}" for value in dangerous), *harmless, "-7"]


def test_a_table_cannot_drive_the_terminal_and_aligns_wide_letters():
    text = render("table", ["a", "b"], [["\x1b[2J\n\u202e", "x"], ["张量", "y"]])
    assert text.splitlines()[2:] == ["\\x1b[2J\\n\\u202e  x", "张量" + " " * 13 + "y"]


def test_markdown_stays_text():
    cell = render("markdown", ["a"], [["__init__ a_b | <b>*x*</b> [l](u)"]]).splitlines()[2]
    assert cell == r"| \_\_init\_\_ a_b \| \<b\>\*x\*\</b\> \[l\](u) |"


def test_json_keeps_every_value():
    row = [1, 2, Decimal(10**30), Decimal("0.5"), float("inf"), b"\0\xff", datetime(2025, 1, 2, tzinfo=UTC)]
    assert json.loads(render("json", list("aabcdef"), [row])) == [
        {"a": 1, "a_2": 2, "b": 10**30, "c": 0.5, "d": "inf", "e": "00ff", "f": "2025-01-02T00:00:00Z"}
    ]


def test_a_table_goes_on_past_the_rows_that_gave_its_widths():
    rows = [*([number, "x"] for number in range(1000)), ["no number", None], [1001, "wider than the rest"]]
    lines = render("table", ["n", "text"], rows).splitlines()
    assert (len(lines), lines[-3:]) == (1004, ["999  x", "no number", "1001  wider than the rest"])
