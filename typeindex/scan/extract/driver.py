"""One run of mypy. It is put together here, and not by `mypy.build.build`, to see how far a failed run got."""

import contextlib
import hashlib
import io
import os
import sys
import traceback
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Final

from mypy import build, nativeparse
from mypy.defaults import RECURSION_LIMIT
from mypy.errors import CompileError, ErrorInfo, Errors, ErrorWatcher
from mypy.modulefinder import BuildSource, BuildSourceSet, SearchPaths, default_lib_path
from mypy.nodes import Expression, MypyFile
from mypy.options import Options
from mypy.plugin import ChainedPlugin, Plugin
from mypy.plugins.default import DefaultPlugin
from mypy.types import Type
from mypy.util import read_py_file
from mypy.version import __version__

from typeindex.model.code import ModuleCode
from typeindex.scan.extract.blockers import crash_blocker, parser_blockers, reported_blockers
from typeindex.scan.extract.cycles import CycleChecker, find_cycles, load_graph
from typeindex.scan.extract.errors import RawErrors
from typeindex.scan.extract.files import ScanFiles, absolute
from typeindex.scan.extract.freshness import Freshness
from typeindex.scan.extract.further_imports import FurtherImports
from typeindex.scan.extract.inferred_types import InferredTypeEraser
from typeindex.scan.extract.options import ConfigurationError, python_of, scan_options
from typeindex.scan.extract.parsing import WholeParser
from typeindex.scan.extract.plugin import Extractor
from typeindex.scan.extract.sharing import Sharing, entry_files
from typeindex.scan.extract.stand_ins import stand_ins
from typeindex.scan.messages import (
    Blocked,
    Blocker,
    BlockerKind,
    CheckRequest,
    CheckResult,
    Claimed,
    Failed,
    Finished,
    Journal,
    Purpose,
    Walked,
    read_journal,
    write_journal,
)
from typeindex.scan.observed import remember
from typeindex.scan.shared_store import SharedStore
from typeindex.scan.spool import add_to_spool, announce_libraries

_INTERNALS: Final = (
    (build, ("BuildManager", "create_metastore", "load_graph", "get_cache_names", "get_meta_ex_name")),
    (build, ("load_plugins_from_config", "write_plugins_snapshot")),
    (build, ("sorted_components", "find_stale_sccs", "process_stale_scc")),
    (build.State, ("requires_read", "mark_as_rechecked")),
    (Plugin, ("get_additional_indirect_deps", "report_config_data")),
    (nativeparse, ("native_parse", "ast_serialize", "read_statements")),
)


def lacking_internals() -> list[str]:
    return [name for owner, names in _INTERNALS for name in names if not hasattr(owner, name)]


def check(request: CheckRequest) -> CheckResult:
    sys.setrecursionlimit(RECURSION_LIMIT)
    try:
        options, complaints = scan_options(request)
    except ConfigurationError as error:
        return Failed(f"mypy refuses its options: {error}")
    result = _Run(request, options).result()
    return result._replace(complaints=tuple(complaints)) if isinstance(result, Finished) else result


class _ClaimedError(Exception):
    """Ends a run that yields to other scans. Its argument is their claims."""


class _Run:
    """Runs mypy once, and keeps the journal in step with what it wrote."""

    def __init__(self, request: CheckRequest, options: Options) -> None:
        self._request, self._options = request, options
        self._sources = dict(request.sources)
        self._stand_ins: dict[str, str] = {}
        """The source that each stand-in's file shows."""
        for source, (file, module) in stand_ins(request).items():
            self._sources[file], self._stand_ins[file] = module, source
        new_files = partial(ScanFiles, request.blanked, request.hidden, request.masked, request.bounds, self._stand_ins)
        self._files = new_files()
        self._errors = Errors(options, read_source=lambda path: read_py_file(path, self._files.read))
        self._raw_errors = RawErrors(self._errors, self._is_own, lambda name: self._freshness.manager.modules[name])
        self._further = FurtherImports(options, self._is_own, lambda path: absolute(path) in self._given)
        self._freshness = Freshness(options, self._is_own, self._further)
        store = request.shared and SharedStore(request.shared)
        self._sharing = store and Sharing(options, store, self._freshness, self._further, self._is_library, new_files())
        self._walked: dict[str, Walked] = {}
        self._plugins_digest = ""
        self._output = io.StringIO()
        self._typeshed = default_lib_path(build.default_data_dir(), options.python_version, options.custom_typeshed_dir)
        self._owners = {**request.owners, **dict.fromkeys(self._typeshed, False)}
        self._given = {absolute(str(path)) for file in map(Path, self._sources) for path in (file, *file.parents)}

    def result(self) -> CheckResult:
        sources = [BuildSource(file, module) for file, module in sorted(self._sources.items())]
        try:
            manager = self._manager(sources)
        except CompileError as stop:
            blockers = reported_blockers(self._errors)
            return Blocked(blockers) if blockers else _failure(stop)
        except Exception as error:
            return Failed(f"mypy could not start, or a plugin could not: {_error_line(error)}")
        try:
            with (
                contextlib.redirect_stderr(self._output),
                _notes_independent_of_order(self._errors),
                WholeParser(self._options, self._is_own, self._request.purpose).installed(self._errors),
                self._raw_errors.watcher,
            ):
                graph = self._checked_graph(sources, manager)
        except _ClaimedError as error:
            manager.metastore.close()
            return Claimed(*error.args)
        except (Exception, SystemExit) as stop:
            self._save(manager, self._finished(manager), self._freshness.vouched.keys() - manager.rechecked_modules)
            result = self._failure_result(stop, manager)
            return Blocked(list(map(self._in_real_file, result.blockers))) if isinstance(result, Blocked) else result
        self._drop_other_entries(manager, graph)
        self._save(manager, self._freshness.written, graph.keys() - manager.rechecked_modules)
        paths = {module: state.path for module, state in graph.items() if state.path not in self._stand_ins}
        own = frozenset(module for module, path in paths.items() if path and self._is_own(path))
        finished = Finished(python_of(self._options), own, len(manager.rechecked_modules))
        files = self._files
        finished = finished._replace(refused_links=tuple(sorted(files.refused_links.items())))
        files.stat_or_none(build.__file__)  # So that another mypy counts as a change.
        remember(self._request, finished, files.started_ns, files.stat_or_none_cache, files.listdir_cache)
        return finished

    def _checked_graph(self, sources: list[BuildSource], manager: build.BuildManager) -> build.Graph:
        """Checks the libraries first, so that other scans can have them while this one checks the project."""
        if self._sharing:
            self._sharing.borrow_for_kept_entries()
        graph = load_graph(sources, manager, self._is_own)
        if self._sharing and (claims := self._sharing.claim_or_yield(graph)) and self._request.may_yield:
            raise _ClaimedError(claims)
        of_libraries, others = find_cycles(graph, manager, self._is_library)
        if any(graph[module].meta is None for cycle in of_libraries for module in cycle.mod_ids):
            announce_libraries(Path(self._request.folder))
        checker = CycleChecker(graph, self._freshness, self._is_own)
        checker.check_libraries(of_libraries)
        if self._sharing:
            self._sharing.pass_on(of_libraries, graph)
        checker.check(others)
        build.write_plugins_snapshot(manager)
        return graph

    def _in_real_file(self, blocker: Blocker) -> Blocker:
        sources = (source for file, source in self._stand_ins.items() if absolute(file) == blocker.file)
        return next((blocker._replace(file=absolute(source), module=None) for source in sources), blocker)

    def _is_own(self, path: str) -> bool:
        path = absolute(path)
        if path in self._given:
            return True
        while path not in self._owners and path != (parent := os.path.dirname(path)):  # noqa: PTH120 (a hot path)
            path = parent
        return self._owners.get(path, True)

    def _is_library(self, path: str) -> bool:
        is_altered = absolute(path) in self._request.blanked or path.startswith(self._request.unshared)
        return not (is_altered or self._is_own(path))

    def _is_walked(self, tree: MypyFile) -> bool:
        is_wanted = self._request.purpose is not Purpose.ERRORS and self._is_own(tree.path)
        return is_wanted and absolute(tree.path) not in self._request.blanked

    def _deliver(self, module: str, code: ModuleCode) -> None:
        self._walked[module] = Walked.of(code)
        add_to_spool(Path(self._request.folder), module, self._walked[module].code)

    def _take_types(self) -> dict[Expression, Type]:
        manager = self._freshness.manager
        types, manager.all_types = manager.all_types, {}
        return types

    def _manager(self, sources: list[BuildSource]) -> build.BuildManager:
        request, options = self._request, self._options
        extractor = Extractor(
            options,
            self._is_walked,
            self._deliver,
            self._files.read,
            self._further.modules_of,
            self._freshness.fallbacks_of,
            walks=request.purpose is Purpose.CODE,
            take_types=self._take_types,
        )
        eraser = InferredTypeEraser(options, request.without_inferred)
        loaded = set(sys.modules)
        sys.path[:0] = request.plugin_path
        configured, snapshot = build.load_plugins_from_config(options, self._errors, self._output)
        # Ours answer no hook, but must be asked for each, so they come first.
        ours = [extractor, eraser, self._freshness, self._further, self._sharing or Plugin(options)]
        plugin = ChainedPlugin(options, [*ours, *configured, DefaultPlugin(options)])
        options.process_error_codes(error_callback=build.build_error)
        # A plugin's answers depend on all the code that it ran, such as Django's settings and models.
        self._plugins_digest = _digest_of_modules(sys.modules.keys() - loaded)
        journal = read_journal(Path(request.folder))
        if journal.plugins == self._plugins_digest:
            self._freshness.vouched = journal.entries
        search_paths = SearchPaths((), (), request.sites, tuple(self._typeshed))
        # Relative, so that entries stay good when the project is in another folder.
        search_paths.mypy_path = tuple(dict.fromkeys((*request.roots, *map(_relative, options.mypy_path))))
        manager = build.BuildManager(
            build.default_data_dir(),
            search_paths,
            ignore_prefix=str(Path.cwd()),
            source_set=BuildSourceSet(sources),
            reports=None,
            options=options,
            version_id=__version__,
            plugin=plugin,
            plugins_snapshot=snapshot,
            errors=self._errors,
            flush_errors=lambda *_: None,  # The messages are read from the cache.
            fscache=self._files,
            stdout=self._output,
            stderr=self._output,
            metastore=build.create_metastore(options, parallel_worker=False),
        )
        self._freshness.manager = self._further.manager = manager
        return manager

    def _finished(self, manager: build.BuildManager) -> set[str]:
        """The modules that mypy had checked to the end when it failed.

        It counts an import cycle as done before it checks the functions, so the last cycle is left out.
        """
        if not self._freshness.written:
            return set()
        last = manager.scc_by_mod_id[next(reversed(self._freshness.written))]
        return self._freshness.written.keys() - last.mod_ids

    def _save(self, manager: build.BuildManager, checked: Collection[str], untouched: Collection[str]) -> None:
        manager.commit()
        manager.metastore.close()
        entries = {module: self._freshness.vouched[module] for module in untouched}
        for module in checked:
            entry = self._freshness.entry(module, self._walked.get(module))
            entries[module] = entry._replace(errors=self._raw_errors.of(entry.path))
        write_journal(Path(self._request.folder), Journal(self._plugins_digest, entries))

    def _drop_other_entries(self, manager: build.BuildManager, graph: build.Graph) -> None:
        """Removes the cache entries that deleted files and dropped dependencies have left behind."""
        wanted = {build.PLUGIN_SNAPSHOT_FILE, *(name for state in graph.values() for name in entry_files(state))}
        for name in set(manager.metastore.list_all()) - wanted:
            manager.metastore.remove(name)

    def _failure_result(self, stop: BaseException, manager: build.BuildManager) -> CheckResult:
        if not isinstance(stop, CompileError):
            # mypy goes on after a syntax error in the package of a failed import, and crashes at its next message.
            if blockers := reported_blockers(self._errors):
                return Blocked(blockers)
            is_writing = any(frame.name == "write_cache" for frame in traceback.extract_tb(stop.__traceback__))
            writing = next(reversed(self._freshness.written.values()), None) if is_writing else None
            crash = crash_blocker(stop, self._output.getvalue(), writing)
            return Blocked([crash]) if crash else Failed(f"mypy crashed: {_error_line(stop)}")
        blockers = reported_blockers(self._errors, stop)
        if not blockers:
            return _failure(stop)
        known = {blocker.file for blocker in blockers if blocker.kind is BlockerKind.ERROR}
        # Once is enough, and not at all if every file has been parsed.
        if known and not self._request.blanked and not manager.scc_by_id:
            rest = {file: module for file, module in self._request.sources.items() if absolute(file) not in known}
            blockers += parser_blockers(rest, self._options)
        return Blocked(blockers)


def _notes_independent_of_order(errors: Errors) -> ErrorWatcher:
    """Makes mypy's notes the same in a warm run as in a cold one.

    mypy gives some notes only once per run, so which file gets them depends on the cache. Here every file gets those
    that start with `Hint:`, and the others are dropped.
    """
    given: set[tuple[str, str]] = set()

    def is_dropped(file: str, note: ErrorInfo) -> bool:
        if not note.only_once:
            return False
        note.only_once = False
        is_repeated = (file, note.message) in given
        given.add((file, note.message))
        return is_repeated or not note.message.startswith("Hint:")

    return ErrorWatcher(errors, filter_errors=is_dropped)


def _relative(path: str) -> str:
    full = Path(absolute(path))
    return str(full.relative_to(Path.cwd()) if full.is_relative_to(Path.cwd()) else full)


def _digest_of_modules(names: Collection[str]) -> str:
    digest = hashlib.sha256()
    for name in sorted(names):
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
        if isinstance(file, str) and file.endswith(".py"):
            with contextlib.suppress(OSError):
                digest.update(name.encode(errors="replace") + Path(file).read_bytes())
    return digest.hexdigest()


def _failure(stop: CompileError) -> Failed:
    return Failed("mypy stopped: " + "\n".join(stop.messages[-5:]))


def _error_line(error: BaseException) -> str:
    return traceback.format_exception_only(error)[-1].strip()
