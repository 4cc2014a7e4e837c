"""Which forms of a rule are known to read only the projects that `:project` chooses, and which names a text has."""

import pytest

from typeindex.quality.rule_text import RuleText, names_in


@pytest.mark.parametrize(
    ("condition", "is_narrowed"),
    [
        ("project = :project", True),
        ("(a OR b) AND m.project = :project ORDER BY 1;", True),
        (':project == "project" AND x NOT IN (SELECT x FROM other)', True),
        ("project LIKE :project UNION SELECT 1 FROM m WHERE project LIKE :project", True),
        ("project = :project OR is_test", False),
        ("NOT (project = :project)", False),
        ("NOT project = :project", False),
        ("project <> :project", False),
        ("x NOT IN (SELECT x FROM m WHERE project = :project)", False),
        ("project = :project UNION SELECT 1 FROM m", False),
        ("m.project = :project AND other.project != m.project", False),
        ("name = 'project = :project'", False),
    ],
)
def test_only_plain_forms_narrow_a_rule(condition, is_narrowed):
    assert RuleText(f"SELECT 1 FROM m WHERE {condition}").is_narrowed == is_narrowed


def test_a_short_pattern_is_no_glob():
    assert names_in([r"'%.\_%'", "'ya%'", "'yam%'"]) == {"_", "ya", "yam", "yam*"}
    assert names_in(["'%client%'"]) == {"client"}
