"""The kinds of file that mypy does not see, and in which a scan looks for the names of a project's definitions."""

from enum import Enum, auto
from pathlib import PurePath
from typing import Final


class TextKind(Enum):
    """How a file may name a definition."""

    TEMPLATE = auto()
    CONFIGURATION = auto()
    CODE = auto()
    """Python or Cython that is not indexed, such as a file that was excluded or lost."""
    NOTEBOOK = auto()


_ENDINGS: Final = {
    TextKind.TEMPLATE: "html htm xhtml djhtml jinja jinja2 j2 mako tmpl tpl mjml",
    TextKind.CONFIGURATION: "toml cfg ini conf yaml yml json xml zcml service tf nix env flaskenv"
    " sh bash zsh bat cmd ps1 mk dockerfile procfile makefile justfile",
    TextKind.CODE: "py pyw pyx wsgi tac spec",
    TextKind.NOTEBOOK: "ipynb",
}
"""What follows the last dot of a file's name, or its whole name, in lower case."""
_KINDS: Final = {ending: kind for kind, endings in _ENDINGS.items() for ending in endings.split()}
_CONFIGURATION_STARTS: Final = ("Dockerfile.", "Procfile.", ".env.")
_TEMPLATE_FOLDERS: Final = ("templates", "jinja2")
"""How the name of a folder of templates ends."""


def kind_by_name(name: str) -> TextKind | None:
    """The kind that a file has in any folder. One without a suffix is often a script."""
    kind = _KINDS.get(name.rpartition(".")[2].lower())
    return kind or (TextKind.CONFIGURATION if "." not in name or name.startswith(_CONFIGURATION_STARTS) else None)


def text_kind(folder: PurePath, name: str) -> TextKind | None:
    """The kind of a file, in a folder that is named from the top of its project."""
    kind = kind_by_name(name)
    is_among_templates = any(part.endswith(_TEMPLATE_FOLDERS) for part in folder.parts) and not name.startswith(".")
    return TextKind.TEMPLATE if is_among_templates and kind is not TextKind.CODE else kind
