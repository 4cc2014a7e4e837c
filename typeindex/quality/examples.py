"""The rules that come with typeindex. The command line lists them without importing `check`."""

from pathlib import Path
from typing import Final

EXAMPLES: Final = Path(__file__).with_name("rules")


def example_names() -> list[str]:
    return sorted(path.stem for path in EXAMPLES.glob("*.sql"))
