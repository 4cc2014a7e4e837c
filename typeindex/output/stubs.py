"""The definitions that `show` finds, as lines of text."""

from collections.abc import Iterator, Sequence

from typeindex.output.formats import as_text
from typeindex.query.records import Definition


def headings(found: Definition, path: str) -> Iterator[str]:
    """The comments above a stub."""
    yield f"# {found.fullname} ({found.kind}) in {as_text(found.projects, 5)}"
    yield f"# {path}:{found.line}" if found.line else f"# {path}"
    yield from [f"# Public as {', '.join(found.public_names)}"] if found.public_names else []


def stub_lines(definitions: Sequence[Definition]) -> Iterator[str]:
    for number, found in enumerate(definitions):
        yield from [""] if number else []
        yield from headings(found, found.path)
        yield from found.stub.split("\n")
