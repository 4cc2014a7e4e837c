"""Lists and downloads a package's files, from the user's indexes alone. unearth speaks the protocols.

A place that fails is never taken for one that lacks the package: that would leave a snapshot hollow, or let a
stranger's package stand in for a private one.
"""

import re
import ssl
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Final, NamedTuple, TypeVar, cast

import httpx2
import tenacity
import unearth.auth
from packaging.version import InvalidVersion, Version
from unearth import Link, PackageFinder, collector
from unearth.evaluator import Evaluator
from unearth.fetchers import Fetcher, PyPIClient

from typeindex.errors import InputError
from typeindex.model.secrets import hidden_requirement
from typeindex.scan.dependencies.configuration import PipSettings
from typeindex.scan.dependencies.errors import OutageError, UnavailableError
from typeindex.source.declared.needs import index_host, index_name, is_torch_index
from typeindex.source.files import is_folder, is_regular

_T = TypeVar("_T")
_ACCEPTED: Final = "application/vnd.pypi.simple.v1+json, application/vnd.pypi.simple.v1+html; q=0.1, text/html; q=0.01"
_LISTS_FILES: Final = re.compile(
    rb"(?i)pypi:repository-version|<(title|h1)>\s*links for|href=[^>]*\.(whl|tar\.\w+|zip|egg)\b"
)
_ARCHIVES: Final = (".whl", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")


class File(NamedTuple):
    """A wheel or an sdist that an index lists."""

    version: Version
    link: Link
    listed_by: str
    """The index, as `index_name` gives it."""

    @property
    def hashes(self) -> frozenset[str]:
        """The file's hashes, as far as the index tells them."""
        return frozenset(f"{name}:{value}" for name, (value,) in (self.link.hash_option or {}).items() if value)


class _RetriedError(OutageError):
    """An outage that may be over in a moment."""


class Indexes:
    """A client of the user's indexes.

    Several threads may use it at once. `deadline` is a value of `time.monotonic()`.
    """

    def __init__(self, settings: PipSettings, deadline: float | None) -> None:
        self._settings, self._deadline = settings, deadline
        default = [source["url"] for source in PackageFinder().sources] if settings.uses_default_index else []
        self._indexes = [*default, *settings.indexes]
        unearth.auth.KEYRING_DISABLED = not settings.uses_keyring
        proxy = settings.proxy and (settings.proxy if "://" in settings.proxy else f"http://{settings.proxy}")
        try:
            self._client = PyPIClient(
                trusted_hosts=settings.trusted_hosts, verify=_tls(settings), proxy=proxy, follow_redirects=True
            )
        except (OSError, ValueError, ImportError, httpx2.InvalidURL) as error:
            cause = hidden_requirement(str(error)).rstrip(".")
            raise InputError(f"pip's `cert`, `client-cert` or `proxy` cannot be used: {cause}.") from None
        self._client.auth = unearth.auth.MultiDomainBasicAuth(False, [*self._indexes, *settings.links])
        self._stopped = threading.Event()

    def stop(self) -> None:
        """Makes the requests that are under way fail."""
        self._stopped.set()

    def close(self) -> None:
        self._client.close()

    def files(self, name: str, only: str | None = None) -> list[File]:
        """The files of a package, from every index and link, or `only` from the one of that name."""
        pages = [(f"{url.rstrip('/')}/{name}/", url, False) for url in self._indexes]
        pages += [(url, url, True) for url in self._settings.links]
        evaluator = Evaluator(name, ignore_compatibility=True, allow_yanked=True)
        files = []
        for page, place, is_links in (page for page in pages if only in (None, index_name(page[1]))):
            index = index_name(place)
            for link in self._links(page, index, is_links):
                package = evaluator.evaluate_link(link) if link.filename.endswith(_ARCHIVES) else None
                # A server must not make a scan read this machine's files.
                if package and (not link.is_file or "://" not in page or page.startswith("file:")):
                    with suppress(InvalidVersion):
                        files.append(File(Version(package.version or ""), link, index))
        return files

    def metadata(self, file: File) -> bytes | None:
        """A wheel's METADATA, if the index serves that apart."""
        link = file.link.dist_info_link
        if link is None or link.is_file or not file.link.is_wheel:
            return None
        response = self._retried(file.listed_by, lambda: self._get(link.url, file.listed_by, absent=(403, 404, 410)))
        return response.content if response and b"Metadata-Version:" in response.content[:1000] else None

    def download(self, file: File, folder: Path, most_bytes: int) -> Path:
        """Downloads a file into `folder`, and returns its path. A file on this machine stays where it is."""
        if file.link.is_file:
            return file.link.file_path

        def attempt() -> Path:
            target, size = folder / re.sub(r"[^\w.+!-]", "_", file.link.filename, flags=re.ASCII)[-200:], 0
            # Some servers label a `.tar.gz` as encoded, and to decode it would change its hash.
            url, headers = file.link.url_without_fragment, {"Accept-Encoding": "identity"}
            with self._client.stream("GET", url, headers=headers, timeout=self._timeout()) as response:
                _require_success(response, file.listed_by, f" for {file.link.filename}")
                with target.open("wb") as stream:
                    for chunk in response.iter_raw():
                        self._timeout()
                        if (size := size + stream.write(chunk)) > most_bytes:
                            raise UnavailableError(f"{file.link.filename} is larger than {most_bytes >> 30} GB")
            return target

        return self._retried(file.listed_by, attempt)

    def _links(self, url: str, index: str, is_links: bool) -> Iterable[Link]:
        link = Link(url) if "://" in url else Link.from_path(url)
        session = cast("Fetcher", self._client)  # unearth's own client does not quite fit its protocol.
        if link.is_file:
            path = link.file_path if is_links else link.file_path / "index.html"
            exists = is_regular(path) or is_folder(path)
            return collector.collect_links_from_location(session, link, expand=is_links) if exists else ()
        if not collector.is_secure_origin(session, link):
            host = link.parsed.hostname
            raise InputError(
                f"{index_host(index)}: it is not served by HTTPS. To use it, give pip `trusted-host = {host}`."
            )
        if is_links and link.filename.endswith(_ARCHIVES):
            return [link]
        absent = (403, 404, 410) if is_torch_index(url) else () if is_links else (404, 410)
        response = self._retried(index, lambda: self._get(url, index, absent))
        return _parsed(response, index) if response else ()

    def _get(self, url: str, index: str, absent: Sequence[int]) -> httpx2.Response | None:
        """Requests a URL. None if the status is one of those that mean that it is `absent`."""
        response = self._client.get(url, headers={"Accept": _ACCEPTED}, timeout=self._timeout())
        # A bucket of S3 refuses the names that it lacks.
        if response.status_code in absent or (absent and b"<Code>AccessDenied</Code>" in response.content[:500]):
            return None
        _require_success(response, index)
        return response

    def _retried(self, index: str, attempt: Callable[[], _T]) -> _T:
        def translated() -> _T:
            try:
                return attempt()
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                self._timeout()
                cause = hidden_requirement(str(error) or type(error).__name__).rstrip(".")
                raise _RetriedError(f"the connection to the index {index_host(index)} failed ({cause})") from None

        def pause(seconds: float) -> None:
            self._stopped.wait(min(seconds, self._timeout()))

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_RetriedError),
            wait=tenacity.wait_exponential(multiplier=0.25, max=4),
            stop=tenacity.stop_after_attempt(self._settings.retries + 1),
            sleep=pause,
            reraise=True,
        )(translated)

    def _timeout(self) -> float:
        """How long a server may be silent. Raises if no time is left."""
        if self._stopped.is_set():
            raise OutageError("the downloads were stopped")
        left = self._settings.timeout if self._deadline is None else self._deadline - time.monotonic()
        if left <= 0:
            raise TimeoutError
        return min(left, self._settings.timeout)


def _tls(settings: PipSettings) -> ssl.SSLContext:
    context: ssl.SSLContext = httpx2.create_ssl_context()
    if settings.cert:
        is_many = is_folder(Path(settings.cert))
        context.load_verify_locations(None if is_many else settings.cert, settings.cert if is_many else None)
    if settings.client_cert:
        context.load_cert_chain(settings.client_cert)
    return context


def _require_success(response: httpx2.Response, index: str, what: str = "") -> None:
    if not response.is_success:
        status = response.status_code
        advice = ". Check the credentials in pip's configuration" if status in (401, 403) else ""
        kind = _RetriedError if status >= 500 or status in (408, 429) else OutageError
        raise kind(
            f"the index {index_host(index)} answered {status} {httpx2.codes.get_reason_phrase(status)}{what}{advice}"
        )


def _parsed(response: httpx2.Response, index: str) -> list[Link]:
    kind = response.headers.get("Content-Type", "")
    page = collector.IndexPage(Link(str(response.url)), response.content, response.encoding, kind)
    with suppress(ValueError, TypeError, AttributeError):
        if "json" in kind and b'"files"' in page.content:
            return list(collector.parse_json_response(page))
        if "html" in kind and _LISTS_FILES.search(page.content):
            return list(collector.parse_html_page(page))
    raise OutageError(
        f"the index {index_host(index)} answered with a page that lists no files, such as a notice of maintenance"
    )
