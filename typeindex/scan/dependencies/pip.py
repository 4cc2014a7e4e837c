"""Downloads one wheel at a time with pip, so that the user's indexes, certificates and credentials hold."""

import json
import os
import re
import subprocess
import sys
import threading
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Final
from urllib.parse import unquote

import platformdirs
from packaging.specifiers import SpecifierSet
from packaging.tags import Tag
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from typeindex.errors import InputError
from typeindex.scan.dependencies.needs import HOST_PYTHON, pinned_version, without_secrets
from typeindex.scan.dependencies.store import NoWheel
from typeindex.source.files import read_regular

# With `--no-deps`, pip never sees a URL that a wheel names.
_FLAGS: Final = ("--no-deps", "--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--no-color", "-q")
_ANY_PYTHON: Final = "--ignore-requires-python"
_SETTINGS: Final = re.compile(r"PIP_(.*INDEX.*|FIND_LINKS|CONSTRAINT|CONFIG_FILE|PRE|UPLOADED_PRIOR_TO)")
_UNREACHABLE: Final = re.compile(r"Could not fetch URL \S+ (?!404)")
_MAX_UNREACHABLE: Final = 4

_Child = subprocess.Popen[str]


def configuration() -> str:
    """Changes when pip would look elsewhere, so that its earlier answers do not count."""
    settings = sorted(f"{name}={value}" for name, value in os.environ.items() if _SETTINGS.fullmatch(name))
    folders = [platformdirs.site_config_path("pip"), platformdirs.user_config_path("pip"), Path("/etc")]
    folders += [Path(os.path.expanduser(name)) for name in ("~/.pip", "~/.config/pip", sys.prefix)]  # noqa: PTH111
    files = [folder / name for folder in folders for name in ("pip.conf", "pip.ini")]
    for file in (*files, Path(os.environ.get("PIP_CONFIG_FILE", ""))):
        settings.append((read_regular(file) or b"").decode(errors="replace"))
    for folder in os.environ.get("PIP_FIND_LINKS", "").split():
        with suppress(OSError):
            settings.append(str(Path(folder).stat().st_mtime_ns))
    return ascii([without_secrets(setting) for setting in settings])


class Pip:
    """Several threads may use it at once. It starts a process for each, when that is first needed."""

    def __init__(self, python: str, scratch: Path) -> None:
        self._python = python
        self._scratch = scratch
        self._idle: SimpleQueue[_Child] = SimpleQueue()
        self._children: list[_Child] = []
        self._lock = threading.Lock()
        self._is_stopped = False
        self._unreachable: list[NoWheel] = []
        """The failures to reach an index since the last download."""

    def download(self, name: str, specifier: SpecifierSet, folder: Path) -> Path | NoWheel:
        """Prefers a wheel for the running Python, whose compiled parts a plugin can import."""
        if len(failures := self._unreachable) >= _MAX_UNREACHABLE:
            return failures[-1]
        flags = []
        if pinned_version(specifier) or Version(self._python) > Version(HOST_PYTHON):
            flags = [_ANY_PYTHON]
        elif self._python != HOST_PYTHON:
            flags = [f"--python-version={self._python}"]
        file, said = self._try(f"{name}{specifier}", flags, folder)
        log = "" if file else (read_regular(folder / "log") or b"").decode(errors="replace")
        # The log names the wheels that pip passed over. Their Python files serve as well.
        if other := _best_listed(log, name, specifier):
            file, said = self._try(f"{name}=={other[0]}", [_ANY_PYTHON, *_flags_for(other[1])], folder)
        if file:
            self._unreachable = []
            return file
        said = "\n".join(line[:300] for line in without_secrets(said).strip().splitlines()[-8:])
        if _UNREACHABLE.search(log):
            self._unreachable.append(failure := NoWheel("pip could not reach its index", said))
            return failure
        if "(constraint)" in log:
            return NoWheel("the constraints in pip's configuration rule it out", said)
        if "No matching distribution" in said and not other:
            return NoWheel("pip found no wheel for it, and typeindex builds nothing", said, is_lasting=True)
        return NoWheel(f"pip failed: {said.splitlines()[-1] if said else 'it gave no cause'}", said)

    def stop(self) -> None:
        """Downloads that are under way fail."""
        with self._lock:
            self._is_stopped = True
        for child in self._children:
            child.kill()

    def close(self) -> None:
        """Call it after `stop`, when no thread uses it any more."""
        for child in self._children:
            child.communicate()

    def _try(self, requirement: str, flags: list[str], folder: Path) -> tuple[Path | None, str]:
        arguments = ["download", *_FLAGS, *flags, f"--dest={folder}", f"--log={folder / 'log'}", "--", requirement]
        child = self._take_child()
        assert child.stdin and child.stdout
        try:
            # Unbuffered, so that nothing is left to write if the child has ended.
            os.write(child.stdin.fileno(), f"{json.dumps(arguments)}\n".encode())
            status, said = json.loads(child.stdout.readline())
        except (OSError, ValueError):
            return None, "its process ended"
        self._idle.put(child)
        return None if status else next(folder.glob("*.whl"), None), said.encode(errors="replace").decode()

    def _take_child(self) -> _Child:
        with suppress(Empty):
            return self._idle.get_nowait()
        spec = find_spec("pip")
        if spec is None or spec.origin is None:
            raise InputError("scan needs pip, from the `scan` extra: pip install '.[scan]' in typeindex's folder.")
        with self._lock:
            if self._is_stopped:
                raise InputError("the downloads were stopped.")
            child = subprocess.Popen(
                [sys.executable, "-I", Path(__file__).with_name("pip_child.py"), Path(spec.origin).parent.parent],
                cwd=self._scratch,
                # A killed pip leaves its temporary files behind.
                env=os.environ | {"TMPDIR": str(self._scratch)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            self._children.append(child)
            return child


def _best_listed(log: str, name: str, specifier: SpecifierSet) -> tuple[Version, Tag] | None:
    listed: list[tuple[Version, Tag]] = []
    for file in set(re.findall(r"/([\w.!+%-]+\.whl)\b", log)):
        with suppress(ValueError):
            found, version, _, tags = parse_wheel_filename(unquote(file))
            if found == name:
                listed += [(version, tag) for tag in tags if re.fullmatch(r"[a-z]+\d+", tag.interpreter)]
    allowed = set(specifier.filter({version for version, _ in listed}))
    return max((pair for pair in listed if pair[0] in allowed), key=_preference, default=None)


def _preference(wheel: tuple[Version, Tag]) -> tuple[object, ...]:
    version, tag = wheel
    system = {"darwin": "macosx", "win32": "win"}.get(sys.platform, sys.platform)
    is_python_3 = tag.interpreter.startswith(("py3", "cp3"))
    return version, is_python_3, tag.platform == "any", system in tag.platform, len(tag.interpreter), str(tag)


def _flags_for(tag: Tag) -> list[str]:
    implementation = tag.interpreter.rstrip("0123456789")
    python = tag.interpreter.removeprefix(implementation)
    return [
        f"--implementation={implementation}",
        f"--python-version={python}",
        f"--abi={tag.abi}",
        f"--platform={tag.platform}",
    ]
