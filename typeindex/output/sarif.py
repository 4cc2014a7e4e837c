"""Annotations as a log in SARIF 2.1.0, the format that code scanning services take."""

import hashlib
import importlib.metadata
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Final
from urllib.parse import quote

from typeindex.output.annotations import Annotation, FilePosition

_SCHEMA: Final = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS: Final = {"error": "error", "warning": "warning", "notice": "note"}
_LONGEST_DESCRIPTION: Final = 1000
"""GitHub takes no more than 1,024 characters."""
_MOST_RESULTS: Final = 25_000


def size_notes(results: int) -> list[str]:
    """A warning, if GitHub would not take a log of so many results."""
    if results <= _MOST_RESULTS:
        return []
    return [
        f"GitHub rejects a log of more than {_MOST_RESULTS:,} results, and this one has {results:,}. "
        "Accept the present ones with `baseline=`, or narrow the question."
    ]


def sarif_log(annotations: Sequence[Annotation], notes: Sequence[str], stand_in: str) -> str:
    """Writes the log. GitHub refuses a result without a location, so such a one is put in the file `stand_in`."""
    descriptions = {annotation.rule: annotation.rule_description for annotation in annotations}
    indexes = {rule: index for index, rule in enumerate(sorted(descriptions))}
    driver = {
        "name": "typeindex",
        "version": importlib.metadata.version("typeindex"),
        "rules": [_rule(rule, descriptions[rule]) for rule in indexes],
    }
    results = [
        {
            "ruleId": annotation.rule,
            "ruleIndex": indexes[annotation.rule],
            "level": _LEVELS[annotation.level],
            "message": _text(annotation.message),
            "locations": [_location(annotation.position or FilePosition(stand_in))],
            # GitHub reads only the second. Left out, it is made from the line, which several results can share.
            "partialFingerprints": {"typeindex/v1": fingerprint, "primaryLocationLineHash": fingerprint},
        }
        for annotation, fingerprint in zip(annotations, _fingerprints(annotations), strict=True)
    ]
    notifications = [{"level": "note", "message": _text(note)} for note in notes]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": True, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str, description: str) -> dict[str, object]:
    first_sentence, stop, _ = description.partition(". ")
    return {
        "id": name,
        "shortDescription": _text((first_sentence + stop.strip())[:_LONGEST_DESCRIPTION]),
        "fullDescription": _text(description[:_LONGEST_DESCRIPTION]),
        "help": _text(description),
    }


def _text(text: str) -> dict[str, str]:
    """Escapes a message: in SARIF's plain text, `{0}` is a placeholder and `[words](target)` is a link."""
    return {"text": text.replace("{", "{{").replace("}", "}}").replace("](", "] (")}


def _location(position: FilePosition) -> dict[str, object]:
    region = {"startLine": position.line or 1} | ({"startColumn": position.column} if position.column else {})
    file = {"uri": quote(position.path, errors="surrogateescape"), "uriBaseId": "%SRCROOT%"}
    return {"physicalLocation": {"artifactLocation": file, "region": region}}


def _fingerprints(annotations: Sequence[Annotation]) -> Iterator[str]:
    """Digests each annotation's identity. Equal ones, such as two like calls in one function, are numbered."""
    seen: Counter[str] = Counter()
    for annotation in annotations:
        digest = hashlib.sha256(json.dumps([annotation.rule, *annotation.identity]).encode()).hexdigest()[:32]
        seen[digest] += 1
        yield f"{digest}:{seen[digest]}"
