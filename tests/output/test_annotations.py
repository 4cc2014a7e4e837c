"""The writers of `--format github` and `--format sarif`."""

import hashlib
from dataclasses import replace

from support.annotations import SCHEMA, commands, sarif_places, sarif_run

from typeindex.output.annotations import Annotation, FilePosition
from typeindex.output.github import workflow_commands
from typeindex.output.sarif import sarif_log, size_notes

PLAIN = Annotation("error", "rule", "It is bad. It fails.", "Title", "Words.", FilePosition("a.py", 3, 7), ("a",))


def test_a_workflow_command_has_the_documented_form():
    assert list(workflow_commands([PLAIN, replace(PLAIN, level="notice", position=None)], ["A note."])) == [
        "::error file=a.py,line=3,col=7,title=Title::Words.\n",
        "::notice title=typeindex::A note.\n",
        "::notice title=Title::Words.\n",
    ]


def test_text_cannot_start_a_command_or_a_property():
    odd = "100%0A,line=9::x\r\n::warning title=no::é"
    annotation = replace(PLAIN, title=odd, message=odd, position=FilePosition(odd))
    assert commands("".join(workflow_commands([annotation], [odd]))) == [
        {"level": "error", "file": odd, "title": odd, "message": odd},
        {"level": "notice", "title": "typeindex", "message": odd},
    ]
    (shown,) = commands("".join(workflow_commands([replace(PLAIN, message="\x1b[2J\u2028\x85\udc80")], [])))
    assert shown["message"] == r"\x1b[2J\u2028\x85\udc80"


def test_the_schema_is_the_published_one():
    """The digest is that of sarif-2.1/schema/sarif-schema-2.1.0.json in oasis-tcs/sarif-spec."""
    digest = hashlib.sha256(SCHEMA.read_bytes()).hexdigest()
    assert digest == "c3b4bb2d6093897483348925aaa73af03b3e3f4bd4ca38cef26dcb4212a2682e"


def test_an_empty_log_is_valid_and_has_its_notes():
    run = sarif_run(sarif_log([], ["A module was lost."], "."))
    assert run["results"] == []
    assert run["invocations"][0]["toolExecutionNotifications"][0]["message"] == {"text": "A module was lost."}


def test_a_log_has_uris_plain_text_and_a_location_for_everything():
    odd = replace(PLAIN, level="notice", message="{0} [here](x)", position=FilePosition("a:b/é #%.py", 2))
    run = sarif_run(sarif_log([PLAIN, odd, replace(PLAIN, rule="other", position=None)], [], "setup.py"))
    assert sarif_places(run) == [("a.py", 3, 7), ("a%3Ab/%C3%A9%20%23%25.py", 2), ("setup.py", 1)]
    assert run["columnKind"] == "unicodeCodePoints"
    assert (run["results"][1]["level"], run["results"][1]["message"]["text"]) == ("note", "{{0}} [here] (x)")
    assert run["tool"]["driver"]["rules"][0]["shortDescription"] == {"text": "It is bad."}


def test_fingerprints_are_distinct_and_outlive_edits():
    def fingerprints(*annotations):
        results = sarif_run(sarif_log(annotations, [], "."))["results"]
        found = [result["partialFingerprints"] for result in results]
        assert all(each["primaryLocationLineHash"] == each["typeindex/v1"] for each in found)  # GitHub reads the first.
        return [each["typeindex/v1"] for each in found]

    before = fingerprints(PLAIN, PLAIN, replace(PLAIN, rule="other"))
    after = fingerprints(replace(PLAIN, identity=("b",)), replace(PLAIN, position=FilePosition("a.py", 30)))
    assert len({*before, after[0]}) == 4
    assert after[1] == before[0]


def test_a_log_that_github_would_reject_gets_a_note():
    assert size_notes(25_000) == []
    assert "this one has 25,001" in size_notes(25_001)[0]
