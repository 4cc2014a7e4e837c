"""Wheels and sdists, and a package index on 127.0.0.1 that serves them and can break down."""

import base64
import hashlib
import io
import json
import os
import tarfile
import threading
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.mypy_runs import write
from typeindex.scan.dependencies.store import DAY
from typeindex.scan.environment import choose_environment
from typeindex.scan.layout import find_layout
from typeindex.scan.records import ScanRequest
from typeindex.source.distributions import normalized

MAINTENANCE = b"<html><body><h1>Back soon</h1>Links for help: <a href='/status'>Status</a></body></html>"


def metadata(name, version, requires=(), python=">=3"):
    headers = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Python: {python}\n"
    return headers + "".join(f"Requires-Dist: {item}\n" for item in requires)


def make_wheel(folder, name, version, requires=(), files=None, tag="py3-none-any", python=">=3"):
    stem = f"{name.replace('-', '_')}-{version}"
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(path := folder / f"{stem}-{tag}.whl", "w") as wheel:
        for member, text in (files or {f"{name.replace('-', '_')}.py": ""}).items():
            wheel.writestr(member, text)
        wheel.writestr(f"{stem}.dist-info/METADATA", metadata(name, version, requires, python))
        wheel.writestr(f"{stem}.dist-info/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
    return path


def make_sdist(folder, name, version, files):
    with tarfile.open(path := folder / f"{name}-{version}.tar.gz", "w:gz") as tar:
        for member, text in ({"PKG-INFO": metadata(name, version)} | files).items():
            info = tarfile.TarInfo(f"{name}-{version}/{member}")
            info.size = len(text.encode())
            tar.addfile(info, io.BytesIO(text.encode()))
    return path


def install_into(site, name, version, files, requires=()):
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    record = "".join(f"{path},,\n" for path in files)
    return write(site, files | {f"{info}/METADATA": metadata(name, version, requires), f"{info}/RECORD": record})


def hash_of(file, algorithm="sha256"):
    return f"{algorithm}:{hashlib.new(algorithm, file.read_bytes()).hexdigest()}"


def use_only(monkeypatch, **settings):
    """Takes the place of all of pip's configuration on this machine."""
    for name in [name for name in os.environ if name.startswith("PIP_") or name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    for name, value in {"config_file": os.devnull, "retries": 0, **settings}.items():
        monkeypatch.setenv(f"PIP_{name.upper()}", str(value))


def a_day_passes(cache):
    for file in (cache / "answers").iterdir():
        os.utime(file, (time.time() - 2 * DAY,) * 2)


def environment_of(folder, deadline=None, **options):
    """What a scan of the folder would check it against, without the run of mypy."""
    return choose_environment(ScanRequest(path=folder, **options), find_layout(folder), deadline)


def versions(environment):
    return {name: held.package.version for name, held in environment.packages.held.items()}


class IndexServer(ThreadingHTTPServer):
    """Serves the files in a folder by the simple API."""

    daemon_threads = True

    def __init__(self, folder, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}/simple"
        self.facts = {}
        """Further keys of a file's entry, by its name."""
        self.requests = []
        self.is_html = False
        """It then tells neither hashes, dates nor metadata."""
        self.credentials = None
        self.fault = self.file_fault = None
        """A status, `maintenance`, `hang up`, `silence` or, for files, `cut short`."""
        self._closed = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def publish(self, name, version, requires=(), *, at=None, yanked=False, **options):
        file = make_wheel(self.folder, name, version, requires, **options)
        self.facts[file.name] = {"requires-python": options.get("python"), "yanked": yanked, "core-metadata": True}
        self.facts[file.name] |= {"upload-time": f"{at}T00:00:00Z"} if at else {}
        return file

    @property
    def downloads(self):
        return [path.removeprefix("/files/") for path in self.requests if path.endswith((".whl", ".tar.gz"))]

    def close(self):
        if not self._closed.is_set():
            self._closed.set()
            self.shutdown()
            self.server_close()

    def handle_error(self, *_):
        """A client may leave at any time."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        server, (_, kind, name, *_) = self.server, self.path.split("/")
        server.requests.append(self.path)
        fault = server.fault or (server.file_fault if kind == "files" else None)
        expected = server.credentials and f"Basic {base64.b64encode(server.credentials.encode()).decode()}"
        if expected and self.headers.get("Authorization") != expected:
            fault = 401
        if isinstance(fault, int):
            self._send(b"", status=fault)
        elif fault == "maintenance":
            self._send(MAINTENANCE, "text/html")
        elif fault == "silence":
            server._closed.wait(20)
        elif fault == "hang up":
            pass
        elif kind == "simple":
            self._send_listing(name)
        elif name.endswith(".metadata"):
            with zipfile.ZipFile(server.folder / name.removesuffix(".metadata")) as wheel:
                self._send(wheel.read(next(member for member in wheel.namelist() if member.endswith("/METADATA"))))
        else:
            self._send((server.folder / name).read_bytes(), is_cut=fault == "cut short")

    def _send_listing(self, name):
        def package(file):
            return normalized(file.name.partition("-")[0] if file.suffix == ".whl" else file.name.rpartition("-")[0])

        files = [file for file in sorted(self.server.folder.iterdir()) if package(file) == name]
        if not files:
            self._send(b"", status=404)
        elif self.server.is_html:
            self._send("".join(f'<a href="/files/{file.name}">x</a>' for file in files).encode(), "text/html")
        else:
            entries = [
                {"filename": file.name, "url": f"/files/{file.name}", "hashes": dict([hash_of(file).split(":")])}
                | self.server.facts.get(file.name, {})
                for file in files
            ]
            self._send(json.dumps({"files": entries}).encode(), "application/vnd.pypi.simple.v1+json")

    def _send(self, body, kind="application/octet-stream", status=200, is_cut=False):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if is_cut else body)
