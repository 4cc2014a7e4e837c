"""Annotations as the workflow commands of GitHub Actions."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Final

from typeindex.model.text import printable
from typeindex.output.annotations import Annotation, Level

_IN_DATA: Final = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY: Final = _IN_DATA | str.maketrans({":": "%3A", ",": "%2C"})


def workflow_commands(annotations: Sequence[Annotation], notes: Sequence[str]) -> Iterator[str]:
    """Writes a line for each annotation and note. GitHub shows only ten of a level, so notes are the first notices."""
    yield from (_annotating(annotation) for annotation in annotations if annotation.level != "notice")
    yield from (_command("notice", {"title": "typeindex"}, note) for note in notes)
    yield from (_annotating(annotation) for annotation in annotations if annotation.level == "notice")


def _annotating(annotation: Annotation) -> str:
    at = annotation.position
    properties = {"file": at.path, "line": at.line, "col": at.column} if at else {}
    return _command(annotation.level, {**properties, "title": annotation.title}, annotation.message)


def _command(level: Level, properties: Mapping[str, object], message: str) -> str:
    listed = ",".join(f"{name}={str(value).translate(_IN_PROPERTY)}" for name, value in properties.items() if value)
    return printable(f"::{level} {listed}::{message.translate(_IN_DATA)}") + "\n"
