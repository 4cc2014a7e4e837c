"""A project's default name, and the repository that the name belongs to."""

import io
import re
from dataclasses import dataclass
from pathlib import Path

from typeindex.errors import InputError
from typeindex.model.text import storable
from typeindex.source.files import read_regular
from typeindex.source.git import shared_git_folder, work_tree_of


@dataclass(frozen=True, slots=True)
class ProjectName:
    """A project's name, with the remote and the folder that tell its repository from others."""

    name: str
    is_default: bool
    remote: str | None = None
    folder: str | None = None
    command: str = "ingest"
    """The command that adds the project, which advice names."""

    def is_same_repository(self, remote: str | None, folder: str | None) -> bool:
        if self.remote and remote:
            return self.remote == remote
        return self.folder == folder


def check_name(what: str, name: str) -> str:
    if not name.strip() or not name.isprintable() or len(name) > 400:
        raise InputError(f"{name[:80]!r} cannot be a {what}: it must be one line of 1 to 400 printable characters.")
    if what == "project name" and "@" in name:
        raise InputError(f"{name!r} cannot be a project name: `@` separates a project from a label.")
    return name


def name_project(given: str | None, folder: Path, found_from: Path) -> ProjectName:
    """Names a project as the user did, or else by its folder in its repository.

    `folder` holds the cache, and is at or below `found_from`.
    """
    work_tree = work_tree_of(folder)
    top = work_tree or found_from
    default = "/".join((top.name or "root", *folder.relative_to(top).parts))
    remote = _remote_identity(work_tree) if work_tree else None
    return ProjectName(given or usable_name(default), given is None, remote, storable(str(folder.resolve())))


def usable_name(text: str) -> str:
    """Makes a valid project name of any text, so that a default never fails. CI servers name workspaces `shop@2`."""
    return "".join(char if char.isprintable() and char != "@" else "_" for char in text)[-400:]


def web_address(work_tree: Path) -> str | None:
    """The remote as `host/path`. The port of an HTTPS one stays, since its pages are served there too."""
    url = _remote_url(work_tree) or ""
    host, _, path = _without_credentials(url).partition("/")
    port = re.match(r"https://(?:.*@)?[^/:@]+(:\d+)/[^@]*$", url)
    return f"{host}{port[1] if port else ''}/{path}" if host.strip(".") and path else None


def _remote_identity(work_tree: Path) -> str | None:
    url = _remote_url(work_tree)
    # Indexes identify a project by this text, and hold a backslash as the file writes it.
    return None if url is None else _without_credentials(url.replace("\\", "\\\\"))


def _remote_url(work_tree: Path) -> str | None:
    """The URL of `origin`, or else of the first remote.

    It is read from the files: running git in someone else's checkout can run their commands.
    """
    from dulwich.config import ConfigFile  # Only an ingest inside a repository needs it.

    try:
        content = read_regular(shared_git_folder(work_tree) / "config") or b""
        # An include can name any file, and differs from one machine to the next.
        config = ConfigFile.from_file(io.BytesIO(content), expand_includes=False)
    except (OSError, ValueError, IndexError):
        return None
    urls = {
        section[1]: url
        for section in config.sections()
        if len(section) == 2 and section[0].lower() == b"remote"
        if (url := next(config.get_multivar(section, b"url"), None))
    }
    chosen = urls.get(b"origin") or next(iter(urls.values()), None)
    return None if chosen is None else chosen.decode(errors="replace").strip()


def _without_credentials(url: str) -> str:
    """A remote's URL as `host/path`, which has no password, and is the same for the HTTPS and SSH forms."""
    address = re.sub(r"^[\w+.-]+://", "", url).rpartition("@")[2].partition("?")[0]
    address = re.sub(r"^([^/:]+):(\d+/)?", r"\1/", address)
    return storable(address.rstrip("/").removesuffix(".git").lower())
