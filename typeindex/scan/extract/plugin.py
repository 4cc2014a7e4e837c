"""The mypy plugin that hands each checked module's typed tree to the walker, just before mypy frees it."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from mypy.checker import TypeChecker
from mypy.checker_state import checker_state
from mypy.nodes import Expression, MypyFile
from mypy.options import Options
from mypy.plugin import Plugin
from mypy.types import Type

from typeindex.model.code import ModuleCode
from typeindex.scan.extract.imported import named_by
from typeindex.scan.extract.outline import outline
from typeindex.scan.extract.stand_ins import as_code_of_stub, modules_of_classes, real_name
from typeindex.scan.extract.walk.module import walk_module
from typeindex.scan.extract.walk.scopes import Surroundings
from typeindex.scan.extract.walk.source import SourceText
from typeindex.scan.messages import Fallbacks
from typeindex.source.constructs import find_constructs
from typeindex.source.runtime import runtime_facts
from typeindex.source.suppressions import file_facts


class Extractor(Plugin):
    """Delivers the code of each wanted module that mypy checks. It changes neither a symbol nor a diagnostic."""

    def __init__(
        self,
        options: Options,
        is_wanted: Callable[[MypyFile], bool],
        deliver: Callable[[str, ModuleCode], None],
        read: Callable[[str], bytes] = lambda path: Path(path).read_bytes(),
        further_imports: Callable[[MypyFile], Iterable[str]] = lambda tree: (),
        fallbacks_of: Callable[[str], Fallbacks] = lambda module: {},
        *,
        walks: bool = True,
        take_types: Callable[[], Mapping[Expression, Type]] = dict,
    ) -> None:
        """Unless it `walks`, it delivers only each module's outline and run-time facts.

        `take_types` gives the types that mypy has exported since it was last called.
        """
        super().__init__(options)
        self._is_wanted, self._walks = is_wanted, walks
        self._read, self._further_imports, self._fallbacks_of = read, further_imports, fallbacks_of
        self._deliver, self._take_types = deliver, take_types
        self._exported: Mapping[Expression, Type] = {}
        self._checkers: dict[str, TypeChecker] = {}

    def _note_checker(self, fullname: str) -> None:
        """Remembers the checker of the module that mypy is at.

        The checker has the module's own options, and mypy shows it only while it asks for a hook.
        """
        checker = checker_state.type_checker
        if isinstance(checker, TypeChecker):
            self._checkers[checker.tree.fullname] = checker

    get_function_hook = get_method_hook = get_attribute_hook = get_class_attribute_hook = _note_checker

    def get_additional_indirect_deps(self, file: MypyFile) -> set[str]:
        """Walks a module that mypy has checked, and returns the modules on which the findings depend.

        So a change in one of them has this one walked again.
        """
        checker, self._exported = self._checkers.pop(file.fullname, None), self._take_types()
        consulted: set[str] = set()
        if self._is_wanted(file):
            self._deliver(file.fullname, self._extract(file, checker, consulted))
        return consulted

    def _extract(self, tree: MypyFile, checker: TypeChecker | None, consulted: set[str]) -> ModuleCode:
        if Path(tree.path).is_dir():  # a namespace package
            return ModuleCode(is_whole=self._walks)
        assert self._modules is not None
        code = ModuleCode(is_whole=False)
        try:
            content = self._read(tree.path)
            if self._walks and not tree.is_stub:
                code, modules = self._walk(tree, content, checker)
                consulted |= modules
                constructs = find_constructs(content)
                code.constructs, code.is_parsed = constructs or [], constructs is not None
            code.file = file_facts(content, tree.is_stub)
            if (module := real_name(tree.fullname)) != tree.fullname:
                consulted |= modules_of_classes(self._modules[module])
                return as_code_of_stub(code, self._modules[module])  # The outline and the rest are the stub's.
            code.outline = outline(tree, content)
            code.runtime = runtime_facts(content, tree.fullname, tree.is_package_init_file())
        except Exception as error:  # mypy would take it for a crash of its own, and stop.
            code.unknown_nodes.append(f"MypyFile ({type(error).__name__})")
        return code

    def _walk(self, tree: MypyFile, content: bytes, checker: TypeChecker | None) -> tuple[ModuleCode, set[str]]:
        assert self._modules is not None
        statements = (named_by(node, tree) for node in tree.imports if not node.is_unreachable)
        imported = set(self._further_imports(tree)).union(*(names for both in statements for names in both))
        # mypy asks for no hook in a module that calls nothing which it knows.
        types = checker._type_maps[0] if checker else self._exported
        options = checker.options if checker else self.options.clone_for_module(tree.fullname)
        surroundings = Surroundings(self._modules, imported, self._fallbacks_of)
        return walk_module(tree, SourceText.of_file(content), types, surroundings, options)
