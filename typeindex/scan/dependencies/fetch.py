"""Finds wheels for requirements: in the store if pip was asked before, and else with pip, several at once."""

import sysconfig
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Final

from packaging.specifiers import SpecifierSet

from typeindex.errors import InputError
from typeindex.log import logger
from typeindex.scan.dependencies.needs import HOST_PYTHON, pinned_version
from typeindex.scan.dependencies.pip import Pip, configuration
from typeindex.scan.dependencies.store import NoWheel, Store, Wheel
from typeindex.scan.folders import cache_folder

_AT_ONCE: Final = 4


class Fetcher:
    """Serves one scan, within its time limit."""

    def __init__(self, store: Store, pip: Pip, python: str, deadline: float | None, *, ask_again: bool) -> None:
        self._python = python
        self.store = store
        self._deadline = deadline
        self._ask_again = ask_again
        self._pip = pip
        self._threads = ThreadPoolExecutor(_AT_ONCE)
        self._setting = f"{HOST_PYTHON} {sysconfig.get_platform()} {configuration()}"

    def fetch(self, wanted: Mapping[str, SpecifierSet], *, retry: bool = False) -> dict[str, Wheel | NoWheel]:
        """By name. With `retry`, pip is asked even if it lately found no wheel."""
        answers: dict[str, Wheel | NoWheel] = {}
        asked: dict[str, Future[Wheel | NoWheel]] = {}
        self._time_left()
        for name, specifier in wanted.items():
            if answer := self._recall(name, specifier, retry):
                answers[name] = answer
            else:
                asked[name] = self._threads.submit(self._ask, name, specifier, retry)
        return answers | {name: future.result(self._time_left()) for name, future in asked.items()}

    def close(self) -> None:
        self._pip.stop()
        self._threads.shutdown(cancel_futures=True)
        self._pip.close()

    def _question(self, name: str, specifier: SpecifierSet) -> str:
        return f"{name}{specifier} {'' if pinned_version(specifier) else self._python} {self._setting}"

    def _recall(self, name: str, specifier: SpecifierSet, retry: bool) -> Wheel | NoWheel | None:
        if self._ask_again:
            return None
        answer = self.store.recall(self._question(name, specifier), expires=not pinned_version(specifier))
        return None if retry and isinstance(answer, NoWheel) else answer

    def _ask(self, name: str, specifier: SpecifierSet, retry: bool) -> Wheel | NoWheel:
        question = self._question(name, specifier)
        with self.store.question_lock(question).acquire(self._time_left() or -1), self.store.scratch() as folder:
            # Another scan may have fetched it while this one waited.
            if answer := self._recall(name, specifier, retry):
                return answer
            logger.info("fetching %s%s", name, specifier)
            file = self._pip.download(name, specifier, folder)
            try:
                answer = file if isinstance(file, NoWheel) else self.store.add(file)
            except InputError as error:
                return NoWheel(str(error).removesuffix("."))
            if isinstance(answer, Wheel) or answer.is_lasting:
                self.store.remember(question, answer)
            return answer

    def _time_left(self) -> float | None:
        if self._deadline is None:
            return None
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left


@contextmanager
def fetching(python: str | None, deadline: float | None, *, ask_again: bool) -> Iterator[Fetcher]:
    python = python or HOST_PYTHON
    try:
        store = Store()
        with store.scratch() as scratch:
            with closing(Fetcher(store, Pip(python, scratch), python, deadline, ask_again=ask_again)) as fetcher:
                yield fetcher
            store.trim()
    except TimeoutError:
        raise InputError("the time limit (`timeout=`) passed while its dependencies were fetched.") from None
    except OSError as error:
        raise InputError(
            f"{error.filename or cache_folder()}: {error.strerror}. "
            "Wheels are kept in the cache folder, and TYPEINDEX_CACHE_DIR names another."
        ) from None
