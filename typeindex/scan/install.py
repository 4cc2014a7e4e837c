"""Unpacks the wheels of a requirement and its dependencies into a folder. Nothing is ever built."""

import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Final

from packaging.requirements import InvalidRequirement, Requirement

from typeindex.errors import InputError
from typeindex.source import distributions
from typeindex.source.distributions import Distribution

_ARCHIVE: Final = re.compile(r"\.(whl|zip|tar|tgz|tbz|txz|tlz|tar\.\w+)(\[.*\])?$", re.IGNORECASE)
# `--only-binary` does not cover a dependency that is given by URL, but no build can do without a new process.
_PIP: Final = """
import runpy, sys
def refuse(event, arguments):
    if event == "subprocess.Popen":
        raise PermissionError("a dependency is not a wheel, and typeindex builds nothing")
sys.addaudithook(refuse)
runpy.run_module("pip", run_name="__main__", alter_sys=True)
"""
_FLAGS: Final = ("--only-binary=:all:", "--no-compile", "--no-input", "--no-user", "--disable-pip-version-check", "-q")


def install(requirement: str, site: Path) -> tuple[Distribution, list[str]]:
    """The distribution that was asked for, and its Python files."""
    name, argument = _understand(requirement.strip())
    command = [sys.executable, "-I", "-B", "-c", _PIP, "install", *_FLAGS, f"--target={site}", "--", argument]
    result = subprocess.run(
        command, cwd=site.parent, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
    )
    if result.returncode:
        said = "\n".join(_without_secrets(result.stderr + result.stdout).strip().splitlines()[-8:])
        raise InputError(f"{requirement}: pip could not install it from wheels.\n{said}")
    for info in distributions.info_folders(site):
        if (found := distributions.describe(info)) and found.name == distributions.normalized(name):
            return found, list(distributions.recorded_sources(info))
    raise InputError(f"{requirement}: pip installed nothing of that name.")


def _understand(requirement: str) -> tuple[str, str]:
    """The distribution's name, and what to tell pip."""
    with suppress(InvalidRequirement):
        parsed = Requirement(requirement)
        # pip takes for a path whatever looks like one, also if it is a valid requirement.
        is_path = _ARCHIVE.search(requirement) or "/" in requirement or "\\" in requirement
        if not (parsed.url or parsed.marker or is_path):
            return parsed.name, requirement
    if requirement.endswith(".whl") and (wheel := Path(requirement)).is_file():
        return wheel.name.partition("-")[0], str(wheel.resolve())
    raise InputError(
        f"{_without_secrets(requirement)!r} is neither a requirement, such as 'click==8.1.7', nor a wheel file. "
        "URLs, folders and source archives are not installed, since that would run their code."
    )


def _without_secrets(text: str) -> str:
    """A URL can hold a password before its host, and a token in its query."""
    return re.sub(r"(://\S*?|url: \S*?)\?\S+", r"\1?****", re.sub(r"://\S*@", "://****@", text))
