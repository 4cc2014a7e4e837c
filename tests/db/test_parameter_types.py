"""A parameter given as text means on SQLite what it means on PostgreSQL."""

import pytest
from support import records, run


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("substr('3.11.2', 1, 4) = :p", "3.11"),
        (":p = lower('3.11')", "3.11"),
        ("'3.' || '11' IN (:p, 'x')", "3.11"),
        ("length('abcdef') = :p", "6 "),
        ("length('abcdef') BETWEEN 1 AND :p", "06"),
        ("(SELECT count(*) FROM functions) > :p", " 2"),
        ("EXISTS (SELECT 1 FROM functions f WHERE f.is_async = :p)", "true"),
        ("EXISTS (SELECT 1 FROM (SELECT count(*) AS n FROM functions) c WHERE n > :p)", "+2"),
    ],
)
def test_a_parameter_takes_the_type_of_its_place(zoo_db, condition, value):
    assert records("sql", f"SELECT 1 AS n WHERE {condition}", "-p", f"p={value}", db=zoo_db) == [{"n": 1}]


@pytest.mark.parametrize("condition", ["max(position) >= :p", "count(*) >= CAST(:p AS INTEGER)"])
def test_a_word_is_refused_where_a_number_belongs(zoo_db, condition):
    query = f"SELECT count(*) FROM mros HAVING {condition}"
    assert "abc" in run("sql", query, "-p", "p=abc", db=zoo_db, status=2).stderr
