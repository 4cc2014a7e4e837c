"""The page of a name: a module, a class, a function or a variable, or why there is none."""

from typing import Final

from typeindex.web.pages.definition.page import definition

ROUTES: Final = {"/name/<path:name>": definition}
