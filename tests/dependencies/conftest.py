"""Every test here has an index of its own on 127.0.0.1, as the only one that pip's configuration names."""

from contextlib import closing

import pytest
from support.indexes import IndexServer, environment_of, use_only
from support.mypy_runs import write


@pytest.fixture
def stdlib_forms():
    return ("scanned",)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("TYPEINDEX_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def public(tmp_path, monkeypatch, cache):
    with closing(IndexServer(tmp_path / "public")) as server:
        use_only(monkeypatch, index_url=server.url)
        for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"):
            monkeypatch.delenv(name, raising=False)
        # No server here needs the system's certificates, and loading them takes longer than most fetches.
        for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("SSL_CERT_DIR", str(server.folder))
        yield server


@pytest.fixture
def private(tmp_path):
    """A second index, which pip's configuration does not name."""
    with closing(IndexServer(tmp_path / "private")) as server:
        yield server


@pytest.fixture
def project(tmp_path):
    return write(tmp_path / "project", {".git/HEAD": "", "app.py": ""})


@pytest.fixture
def fetch(project):
    """`fetch(files)` writes them into the project, and gives its environment. A text is its `requirements.txt`."""

    def fetch(files, **options):
        write(project, {"requirements.txt": files} if isinstance(files, str) else files)
        return environment_of(project, deps=True, **options)

    return fetch
