"""Notes and errors as HTML."""

import re
from typing import Final

from markupsafe import Markup, escape

from typeindex.model.text import printable
from typeindex.output.flags import with_flags

_CODE: Final = re.compile(r"`([^`]+)`")


def worded(message: str) -> Markup:
    """What a message has in backticks is code, and an argument is the flag of the command that it is about."""
    parts = _CODE.split(" ".join(map(printable, with_flags(message).split("\n"))))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else escape(p) for n, p in enumerate(parts))
