"""Finds the definitions that a scanned project names in text: in templates, strings, configuration and notebooks.

`unused` needs them, and a question cannot read the work tree. Each fact has a name that the module defines and the path
of the first file that spells it, so nothing of a file's own text is stored.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Final, NamedTuple

import orjson

from typeindex.ingest.draft import StoredModule
from typeindex.ingest.enrich.text_files import TextFile, TextFiles
from typeindex.model import runtime
from typeindex.model.code import ModuleCode
from typeindex.model.facts import Problem
from typeindex.model.paths import code_path
from typeindex.model.runtime import RuntimeFact
from typeindex.scan.text_kinds import TextKind
from typeindex.source.facts import StoredSymbol
from typeindex.source.files import read_regular
from typeindex.source.workspace import Workspace

_WORD: Final = re.compile(r"\w+")
_DOTTED_PATH: Final = re.compile(r"(?<!\w)\w++(?:[.:]\w++)++")
_TAG: Final = re.compile(r"\{[{%](?:[^{]|\{(?![{%]))*?[}%]\}")
"""An expression or a statement of Django's or Jinja's."""
_MAKO_CODE: Final = re.compile(r"\$\{[^{}]*+\}|<%(?:[^<]|<(?!%))*?>|^[ \t]*+%.*", re.MULTILINE)
_QUOTED_WORD: Final = re.compile(r"""(['"])([^\s'"]{1,300}+)(?=\1)""")
"""A string without spaces, such as a name, a dotted path, or a format that gives one."""
_NAME_OR_PATH: Final = re.compile(r"[\w.:]+")
_CONSTANT_MEMBER: Final = re.compile(r"\.([A-Z][A-Z\d_]++)\b")
_IMPORT: Final = re.compile(r"\b(?:from ([\w.]++) import|import ([\w.]++))")
_FORMAT_FIELD: Final = re.compile(r"\{\w*+((?:\.\w++)++)[!:}]")
_LOOKUP: Final = re.compile(r"\b(?:getattr|hasattr|getmembers|dir)\(")
_FIXED_STARTS: Final = (
    re.compile(r"""\bgetattr\([^,\n]{1,200},\s*+f?['"](\w{3,}+)(?:\{|%s|['"]\s*\+)"""),
    re.compile(r"""['"](\w{2,80}_)(?:\{[^{}\n]*+\}['"]|%s['"]|['"]\s*\+)"""),
    re.compile(r"""\.startswith\(['"](\w{2,80}_)['"]"""),
)
"""The ways to build or to pick names with a fixed start, as `f"on_{event}"` does."""
_FIXED_END: Final = re.compile(r"""(?:['"]\{[^{}\n]*+\}|['"]%s|\+\s*+['"])(_\w{2,}+)['"]""")


class _Definition(NamedTuple):
    module: str
    owner: str
    """The name of its class. Empty at the top level."""


def find_spelled_names(
    workspace: Workspace,
    modules: Sequence[StoredModule],
    symbols: Mapping[int, Sequence[StoredSymbol]],
    codes: Mapping[str, ModuleCode],
) -> tuple[Mapping[str, list[RuntimeFact]], list[Problem]]:
    """Gives the facts by the module that has the definition, and a warning if a template could not be read."""
    spellings = _Spellings([stored for stored in modules if not stored.selected.is_test], symbols)
    for stored in sorted(modules, key=lambda stored: (stored.selected.is_test, stored.name)):
        if (code := codes.get(stored.name)) and code.is_whole:
            content = read_regular(stored.selected.file.with_suffix(".py")) or b""
            spellings.add_module(stored, content.decode("utf-8", "replace"), code)
    files = TextFiles(workspace)
    for file in files:
        spellings.add_file(file)
    return spellings.facts(), files.problems


class _Spellings:
    """Collects, for each definition, the first file that spells its name in each way."""

    def __init__(self, modules: Sequence[StoredModule], symbols: Mapping[int, Sequence[StoredSymbol]]) -> None:
        self._modules = {stored.name for stored in modules}
        self._defined: dict[str, set[_Definition]] = defaultdict(set)
        for stored in modules:
            for symbol in symbols[stored.module_id]:
                *owners, name = symbol.path.split(".")
                if not name.startswith("__"):
                    self._defined[name].add(_Definition(stored.name, owners[-1] if owners else ""))
        self._found: dict[tuple[str, str, str], str] = {}
        """The files' paths, by module, kind of fact and name."""
        self._seen: set[tuple[str, str]] = set()
        """The texts that have been looked up, with the kind of fact."""

    def facts(self) -> defaultdict[str, list[RuntimeFact]]:
        facts = defaultdict(list)
        for (module, kind, name), path in sorted(self._found.items()):
            facts[module].append(RuntimeFact(kind, name, path))
        return facts

    def add_module(self, stored: StoredModule, text: str, code: ModuleCode) -> None:
        """Searches a module's strings. Those that the scan understood, as in annotations, do not count."""
        path = code_path(stored.selected.path)
        understood = {(occurrence.line, occurrence.name) for occurrence in code.occurrences}
        for line, quoted in _with_lines(_QUOTED_WORD, text):
            names = _WORD.findall(quoted[2])
            if all((line, name) in understood for name in names):
                continue
            if _NAME_OR_PATH.fullmatch(quoted[2]):
                self._add_words(runtime.IN_STRING, names, path)
                self._add_path(quoted[2], path, may_load_module=not stored.selected.is_test)
            else:
                self._add_paths_in(quoted[2], path, may_load_module=False)
        for pattern in (_FORMAT_FIELD, _TAG):
            for line, field in _with_lines(pattern, text):
                names = re.findall(r"\.(\w+)", field[0])
                self._add_words(runtime.IN_STRING, (name for name in names if (line, name) not in understood), path)
        if _LOOKUP.search(text):
            starts = tuple(start for pattern in _FIXED_STARTS for start in pattern.findall(text))
            ends = tuple(_FIXED_END.findall(text))
            if starts or ends:
                names = [name for name in self._defined if name.startswith(starts) or name.endswith(ends)]
                self._add_words(runtime.BY_PREFIX, names, path)

    def add_file(self, file: TextFile) -> None:
        text = _code_cells(file.text) if file.kind is TextKind.NOTEBOOK else file.text
        if file.kind is TextKind.TEMPLATE:
            tags = _TAG.findall(text) + (_MAKO_CODE.findall(text) if "<%" in text or "${" in text else [])
            self._add_words(runtime.IN_TEMPLATE, _WORD.findall(" ".join(tags)), file.path)
            # A template may have been given a module of constants, under any name.
            self._add_words(runtime.IN_PATH, _CONSTANT_MEMBER.findall(" ".join(tags)), file.path)
        elif file.kind is not TextKind.CONFIGURATION or self._imports_own_module(text):
            self._add_words(runtime.IN_OTHER_CODE, _WORD.findall(text), file.path)
        self._add_paths_in(text, file.path, may_load_module=file.kind is TextKind.CONFIGURATION)

    def _imports_own_module(self, text: str) -> bool:
        """Whether a script or a workflow has Python in it that uses the project, as after `python -c`."""
        return any((source or module) in self._modules for source, module in _IMPORT.findall(text))

    def _add_words(self, kind: str, words: Iterable[str], path: str) -> None:
        for word in set(words):
            if word in self._defined and (kind, word) not in self._seen:
                self._seen.add((kind, word))
                for definition in self._defined[word]:
                    self._found.setdefault((definition.module, kind, word), path)

    def _add_paths_in(self, text: str, path: str, *, may_load_module: bool) -> None:
        for dotted in set(_DOTTED_PATH.findall(text)):
            self._add_path(dotted, path, may_load_module=may_load_module)

    def _add_path(self, dotted: str, path: str, *, may_load_module: bool) -> None:
        """Notes what a path such as `shop.wsgi:app` or `shop.User` may lead to, also through re-exports."""
        if may_load_module and "." in dotted and dotted in self._modules:
            self._found.setdefault((dotted, runtime.IN_PATH, ""), path)
        parts = re.split("[.:]", dotted)
        for before, name in pairwise(parts):
            for module, owner in self._defined.get(name, ()):
                packages = module.split(".")
                if before == owner if owner else before in packages or parts[0] == packages[0]:
                    self._found.setdefault((module, runtime.IN_PATH, name), path)


def _with_lines(pattern: re.Pattern[str], text: str) -> Iterator[tuple[int, re.Match[str]]]:
    line, position = 1, 0
    for match in pattern.finditer(text):
        line, position = line + text.count("\n", position, match.start()), match.start()
        yield line, match


def _code_cells(notebook: str) -> str:
    """The code of a notebook, or all of its text if it has no known form."""
    with suppress(orjson.JSONDecodeError, LookupError, TypeError):
        cells = orjson.loads(notebook)["cells"]
        return "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    return notebook
