"""Applications whose lines say, in comments, what an upgrade does to them."""

import re
import textwrap

from support.indexes import install_into
from support.mypy_runs import write

_COMMENT = re.compile(r"# (breaks|may_break|deprecated): (.*)")


def assert_as_commented(rows, files):
    """Each line with a comment such as `# breaks: some words` has one row, with that verdict and those words."""
    expected = {
        f"{name}:{number}": match.groups()
        for name, source in files.items()
        for number, line in enumerate(textwrap.dedent(source).lstrip("\n").split("\n"), 1)
        if (match := _COMMENT.search(line))
    }
    wrong = []
    for row in rows:
        told = f"{row.reason} [{row.fails}] {row.hint}"
        verdict, words = expected.pop(row.location, (None, ""))
        wrong += [] if row.verdict == verdict and words in told else [f"{row.location}: {row.verdict}: {told}"]
    wrong += [f"{location}: no row" for location in expected]
    assert not wrong, "\n".join(wrong)


def as_lib(source, suffix="py"):
    return {f"lib/__init__.{suffix}": source, "lib/py.typed": ""}


def scan_app(index, folder, files, old, **options):
    """Scans an application beside version 1 of `lib`, whose files are `old`."""
    install_into(folder.with_name(f"{folder.name}-env") / "site-packages", "lib", "1", old)
    return index.scan(write(folder, files), env=folder.with_name(f"{folder.name}-env") / "site-packages", **options)


def scan_upgrade(index, folder, files, old, new):
    """Adds the project `app`, which has version 1 of `lib`, and the snapshot `lib@2`."""
    scan_app(index, folder / "app", files, old)
    index.scan(write(folder / "lib", new), label="2")
    return index
