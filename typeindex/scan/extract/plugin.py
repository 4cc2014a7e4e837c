"""The mypy plugin that hands each checked module's typed tree to the walker, just before mypy frees it."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Final

from mypy.checker import TypeChecker
from mypy.checker_state import checker_state
from mypy.config_parser import parse_mypy_comments
from mypy.nodes import MypyFile
from mypy.options import Options
from mypy.plugin import Plugin
from mypy.util import get_mypy_comments

from typeindex.model.code import ModuleCode
from typeindex.scan.extract.outline import outline
from typeindex.scan.extract.walk.module import walk_module
from typeindex.scan.extract.walk.source import SourceText
from typeindex.source.runtime import runtime_facts

_CODE: Final = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)


class Extractor(Plugin):
    """Delivers the code of each wanted module that mypy checks. It changes neither the cache nor a diagnostic."""

    def __init__(
        self, options: Options, is_wanted: Callable[[MypyFile], bool], deliver: Callable[[str, ModuleCode], None]
    ) -> None:
        super().__init__(options)
        self._is_wanted = is_wanted
        self._deliver = deliver
        self._checkers: dict[str, TypeChecker] = {}

    def _note_checker(self, fullname: str) -> None:
        """Only its checker holds a module's types, and mypy shows the checker only while it asks for a hook."""
        checker = checker_state.type_checker
        if isinstance(checker, TypeChecker):
            self._checkers[checker.tree.fullname] = checker

    get_function_hook = get_method_hook = get_attribute_hook = get_class_attribute_hook = _note_checker

    def get_additional_indirect_deps(self, file: MypyFile) -> set[str]:
        checker = self._checkers.pop(file.fullname, None)
        if self._is_wanted(file):
            self._deliver(file.fullname, self._extract(file, checker))
        return set()

    def _extract(self, tree: MypyFile, checker: TypeChecker | None) -> ModuleCode:
        if Path(tree.path).is_dir():  # a namespace package
            return ModuleCode()
        code = ModuleCode(is_whole=False)
        try:
            content = Path(tree.path).read_bytes()
            code = self._walk(tree, SourceText.of_file(content), checker)
            code.outline = outline(tree, content)
            code.runtime = runtime_facts(content, tree.fullname, tree.is_package_init_file())
        except Exception as error:  # mypy would take it for a crash of its own, and stop.
            code.unknown_nodes.append(f"MypyFile ({type(error).__name__})")
        return code

    def _walk(self, tree: MypyFile, source: SourceText, checker: TypeChecker | None) -> ModuleCode:
        options = checker.options if checker else self._options_of(tree, source)
        if (
            tree.is_stub
            or options.ignore_errors
            or _is_ignored(tree, source)
            or (checker and checker.can_skip_diagnostics)
        ):
            return ModuleCode(is_whole=False)
        assert self._modules is not None
        # A module in which mypy asked for no hook calls nothing that it knows, and declared types serve for it.
        return walk_module(tree, source, checker._type_maps[0] if checker else {}, self._modules, options)

    def _options_of(self, tree: MypyFile, source: SourceText) -> Options:
        options = self.options.clone_for_module(tree.fullname)
        changes, _ = parse_mypy_comments(get_mypy_comments(source.text), options)
        return options.apply_changes(changes) if changes.get("ignore_errors") is not None else options


def _is_ignored(tree: MypyFile, source: SourceText) -> bool:
    """Whether a `# type: ignore` before any code made mypy's parser drop the whole file."""
    return not tree.defs and _CODE.search(source.text) is not None
