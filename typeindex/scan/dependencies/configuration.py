"""The user's pip configuration, read from the places and in the order that pip documents."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Final
from urllib.parse import unquote

import platformdirs

from typeindex.errors import InputError
from typeindex.source.declared.documents import UnreadableError, parse_ini, read_document
from typeindex.source.declared.needs import index_name
from typeindex.source.files import is_regular

_SECTIONS: Final = ("global", "install", "download")
_SYNONYMS: Final = {"pypi-url": "index-url", "default-timeout": "timeout"}
_TRUE: Final = ("1", "true", "yes", "on", "y", "t")


@dataclass(frozen=True)
class PipSettings:
    """Where the user's pip would look, and how it would get there. The URLs may hold passwords."""

    uses_default_index: bool
    indexes: tuple[str, ...] = field(repr=False)
    """The indexes, each as a URL or an absolute path. So are the `links`."""
    links: tuple[str, ...] = field(repr=False)
    constraints: tuple[Path, ...]
    allows_prereleases: bool
    trusted_hosts: tuple[str, ...]
    cert: str | None
    client_cert: str | None
    proxy: str | None = field(repr=False)
    timeout: float
    retries: int
    uses_keyring: bool

    @property
    def identity(self) -> str:
        """A text that changes when pip would look elsewhere, so that earlier answers do not count.

        A new password does not change it.
        """
        names = [index_name(url) for url in (*self.indexes, *self.links)]
        return ascii((self.uses_default_index, names, self.allows_prereleases))

    @property
    def folders(self) -> list[Path]:
        """The indexes and links that are on this machine."""
        places = (place.removeprefix("file://") for place in (*self.indexes, *self.links))
        return [Path(unquote(place)) for place in places if "://" not in place]

    @property
    def stamp(self) -> str:
        """A text that changes when a folder of links gains or loses a file."""
        times = []
        for link in self.links:
            with suppress(OSError):
                times.append(Path(link.removeprefix("file://")).stat().st_mtime_ns)
        return str(times)


def read_settings() -> PipSettings:
    values: dict[str, str] = {}
    documents = list(map(_read_file, filter(is_regular, _files())))
    variables = {name.removeprefix("PIP_"): value for name, value in os.environ.items() if name.startswith("PIP_")}
    for settings in (*(document.get(section, {}) for section in _SECTIONS for document in documents), variables):
        for key, value in settings.items():
            name = key.lower().replace("_", "-").removeprefix("--")
            if value.strip():
                values[_SYNONYMS.get(name, name)] = value.strip()

    def listed(key: str) -> list[str]:
        return values.get(key, "").split()

    has_indexes = values.get("no-index", "").lower() not in _TRUE
    indexes = (*listed("index-url")[:1], *listed("extra-index-url")) if has_indexes else ()
    bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
    cert, client_cert = values.get("cert", bundle), values.get("client-cert")
    return PipSettings(
        uses_default_index=has_indexes and "index-url" not in values,
        indexes=tuple(map(_located, indexes)),
        links=tuple(map(_located, listed("find-links"))),
        constraints=tuple(Path(_located(file).removeprefix("file://")) for file in listed("constraint")),
        allows_prereleases=values.get("pre", "").lower() in _TRUE,
        trusted_hosts=tuple(listed("trusted-host")),
        cert=cert and _located(cert),
        client_cert=client_cert and _located(client_cert),
        proxy=values.get("proxy"),
        timeout=_number(values, "timeout", 15),
        retries=int(_number(values, "retries", 5)),
        uses_keyring=values.get("keyring-provider") != "disabled",
    )


def _files() -> Iterator[Path]:
    """The paths of pip's configuration files. A later one wins."""
    named = os.environ.get("PIP_CONFIG_FILE")
    if named == os.devnull:
        return
    shared = [Path(folder, "pip") for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(os.pathsep)]
    folders = [platformdirs.site_config_path("pip"), *shared, Path("/etc")]
    if not (named and is_regular(Path(named))):
        folders += [Path(_located("~/.pip")), Path(_located("~/.config/pip")), platformdirs.user_config_path("pip")]
    yield from (folder / "pip.conf" for folder in (*folders, Path(sys.prefix)))
    if named:
        yield Path(named)


def _read_file(file: Path) -> Mapping[str, Mapping[str, str]]:
    try:
        return parse_ini(read_document(file))
    except UnreadableError as error:
        raise InputError(f"{file}: pip's configuration cannot be read: {error}.") from None


def _located(text: str) -> str:
    """Makes a path absolute, from the current folder. A URL stays as it is."""
    return text if "://" in text else os.path.abspath(os.path.expanduser(text.removeprefix("file:")))  # noqa: PTH100, PTH111


def _number(values: Mapping[str, str], key: str, default: float) -> float:
    with suppress(ValueError):
        if 0 <= (number := float(values.get(key, default))) < 1e9:
            return number
    raise InputError(f"pip's setting `{key}` is {values[key]!r}, which is not a number from 0 up.")
