"""Many scans in one command."""

import re
import zipfile

import pytest
from distributed import LocalCluster
from support import records, rows, run
from support.databases import only_postgres, only_sqlite
from support.mypy_runs import write

pytestmark = pytest.mark.real_child


@pytest.fixture(scope="module")
def checkouts(tmp_path_factory):
    files = {
        "billing/billing.py": "def bill() -> int: return 1",
        "broken/m.py": "def (",
        "team/shop/.git/keep": "",
        "team/shop/shop.py": "def sell() -> str: return ''",
        "website/index.js": "",
        ".hidden/m.py": "",
    }
    return write(tmp_path_factory.mktemp("many") / "checkouts", files)


def outcomes(*arguments, **options):
    return {row["project"]: row["status"] for row in records("scan", *arguments, **options)}


@only_sqlite
def test_each_folder_is_a_project_and_one_failure_stops_no_other(checkouts, db, index):
    arguments = ("--each", checkouts, "--jobs", "2")
    assert outcomes(*arguments, db=db, status=3) == {"billing": "added", "broken": "failed", "team/shop": "added"}
    again = run("scan", *arguments, db=db, status=3).stderr
    assert "0 added, 2 unchanged, 1 failed" in again
    logged = re.findall(r"^typeindex.batch: (\d) of 3: (.*), after \d+ s$", again, re.MULTILINE)
    assert [number for number, _ in logged] == ["1", "2", "3"]
    assert sorted(line for _, line in logged) == ["billing: unchanged", "broken: failed", "team/shop: unchanged"]
    assert "website: it has no Python file" in again
    own = "SELECT project, fullname FROM functions WHERE origin = 'first_party' ORDER BY 1"
    assert rows(index, own) == [("billing", "billing.bill"), ("team/shop", "shop.sell")]


def test_a_time_limit(checkouts):
    said = run("scan", checkouts / "billing", "--timeout", "0.01", "--no-cache", status=2).stderr
    assert "billing: mypy did not finish in time" in said


@only_sqlite
def test_a_manifest_of_folders_and_packages(checkouts, db, index, tmp_path):
    with zipfile.ZipFile(tmp_path / "kit-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("kit.py", "")
        wheel.writestr("kit-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: kit\nVersion: 1.0\n")
        wheel.writestr("kit-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr("kit-1.0.dist-info/RECORD", "kit.py,,\n")
    lines = [
        "project;path;install;env;rev;label",
        f"pay;{checkouts / 'billing'};;;;v1",
        ";;kit-1.0-py3-none-any.whl",
        f"both;{checkouts / 'billing'};kit",
        f"no-env;{checkouts / 'billing'};;absent",
        f"no-rev;{checkouts / 'billing'};;;HEAD",
    ]
    (tmp_path / "fleet.csv").write_text("\n".join(lines))
    failed = dict.fromkeys(["both", "no-env", "no-rev"], "failed")
    assert outcomes("--manifest", "fleet.csv", db=db, status=3) == {"pay": "added", "kit": "added", **failed}
    assert [(s.project, s.label, s.is_library) for s in index.snapshots()] == [
        ("kit", "1.0", True),
        ("pay", "v1", False),
    ]


@only_postgres
def test_on_a_cluster_whose_workers_are_in_another_folder(checkouts, db, tmp_path, monkeypatch):
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options, local_directory=str(tmp_path / "dask")) as cluster:
        monkeypatch.chdir(checkouts)
        found = outcomes("--each", ".", "--scheduler", cluster.scheduler_address, db=db, status=3)
    assert found == {"billing": "added", "broken": "failed", "team/shop": "added"}
