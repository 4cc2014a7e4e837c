"""Three scanned projects that declare, have and import packages in every way."""

import shutil

from support import depot
from support.databases import execute
from support.mypy_runs import PYTHON, write
from typeindex.query.scope.selection import FEW_MODULES


def package(name, version, files, *requirements):
    """The files of an installed package."""
    info = f"{name.replace('-', '_')}-{version}.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    metadata += "".join(f"Requires-Dist: {requirement}\n" for requirement in requirements)
    return files | {f"{info}/METADATA": metadata, f"{info}/RECORD": "".join(f"{path},,\n" for path in files)}


REQUESTS = {"requests/__init__.py": "def get(url): ..."}
DOCK_SITE = (
    package("requests", "2.25.1", REQUESTS, "urllib3", "idna")
    | package("types-requests", "2.31.0", {"requests-stubs/__init__.pyi": "def get(url: str) -> int: ..."})
    | package("urllib3", "1.26.0", {"urllib3/__init__.py": ""})
    | package("idna", "3.4", {"idna/__init__.py": ""})
    | package("gunicorn", "21.2.0", {"gunicorn/__init__.py": ""})
    | package("PyYAML", "6.0", {"yaml/__init__.py": ""})
    | package("black", "24.1", {"black/__init__.py": ""})
    | package("probe", "1.0", {"probe/__init__.py": ""})
)
DOCK = {
    "pyproject.toml": """
        [project]
        name = "dock"
        dependencies = ["requests==2.25.1", "types-requests", "idna", "gunicorn>=21", "PyYAML"]
        optional-dependencies = {dev = ["black"]}
    """,
    "setup.py": "import setuptools",
    "dock/__init__.py": "import requests, urllib3, yaml\nimport absent.deep, distutils, dock.built\nrequests.get('u')",
    "tests/test_dock.py": "import absent, dock, fakes, probe, urllib3",
}
PIER = {
    "requirements.txt": "click==7.1.2\nPyYAML==5.4\npillow\ntypes-toml==0.10\n",
    "pier.py": "import click, iniconfig, yaml\nimport PIL.Image\niniconfig.gone()\niniconfig.IniConfig('a')",
}
QUAY_SITE = package("requests", "2.20.0", REQUESTS)
QUAY = {"requirements.txt": "requests\n", "quay.py": "import requests, absent"}


DOCK_REMOTE = "https://gitlab.com/example/port/dock"


def add_large_dock(index, folder):
    """dock 2.0 is small. dock 1.0 has more modules than a question lists by their ids."""
    site, dock = write(folder / "dock-site/site-packages", DOCK_SITE), folder / "dock"
    berths = {f"dock/berths/b{number}.py": "" for number in range(FEW_MODULES)}
    berths["dock/berths/b0.py"] = "import requests\ndef moor(rope): return requests.get(rope.url)"
    depot.commit(dock, DOCK | berths, DOCK_REMOTE)
    index.scan(dock, env=site, label="1.0")
    shutil.rmtree(dock / "dock/berths")
    depot.commit(dock, DOCK, DOCK_REMOTE)
    index.scan(dock, env=site, label="2.0")


def fill(index, folder):
    """dock has an environment. pier has none, and is lent iniconfig. quay is as an older release left it."""
    index.scan(write(folder / "dock", DOCK), env=write(folder / "a/site-packages", DOCK_SITE), python=PYTHON)
    index.scan(write(folder / "pier", PIER), python=PYTHON)
    index.scan(write(folder / "quay", QUAY), env=write(folder / "b/site-packages", QUAY_SITE), python=PYTHON)
    quay = index.snapshot("quay").snapshot_id
    execute(
        index._database.address,
        f"DELETE FROM ti_dependency WHERE snapshot_id = {quay}",
        f"UPDATE ti_snapshot SET has_dependencies = FALSE WHERE id = {quay}",
    )
