"""Type text and stubs as HTML, with each name a link."""

import re
from typing import Final

from markupsafe import Markup, escape

from typeindex.output.formats import printable
from typeindex.web.links import Within, name_url

# Text in quotes is a value, not a name; nor is `P.args`, nor a number.
_TOKEN: Final = re.compile(r'''""".*?"""|'(?:[^'\\\n]|\\.)*'|(?<![\w@.])(?P<name>[^\W\d]\w*(?:\.[\w@]+)+)''')


def name_link(name: str, label: str | None = None, within: Within | None = None) -> Markup:
    breakable = Markup(".<wbr>").join(printable(label or name).split("."))
    return Markup('<a href="{}" title="{}">{}</a>').format(name_url(name, within), name, breakable)


def linked(text: str, within: Within | None = None) -> Markup:
    """Type text or a stub, with each full name as a link that shows its last part."""
    parts = []
    end = 0
    for match in _TOKEN.finditer(text):
        if (name := match["name"]) and not name.endswith((".args", ".kwargs")):
            parts += [escape(text[end : match.start()]), name_link(name, name.rpartition(".")[2], within)]
            end = match.end()
    return Markup().join([*parts, escape(text[end:])])
