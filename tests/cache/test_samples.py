"""Caches from other people's repositories. The answers were counted straight from their JSON."""

import pytest
from support import column, one, rows, run
from support.databases import on_both, only_sqlite

from typeindex import Scope

pytestmark = only_sqlite

TENSOR = "torch._tensor.Tensor"


@pytest.mark.parametrize("as_folder", [True, False])
def test_loose(sample, db, index, as_folder):
    run("ingest", *([sample("loose")] if as_folder else sample("loose").iterdir()), db=db)
    sources = ("modules", "classes", "functions", "symbols WHERE kind = 'attribute'", "cross_refs")
    assert [one(index, f"SELECT count(*) FROM {source}") for source in sources] == [5, 4, 20, 8, 25]
    assert rows(index, "SELECT * FROM functions WHERE return_type = :type", type=TENSOR) == []
    for name in (TENSOR, "Tensor"):
        assert [hit.fullname for hit in index.returns(name)] == ["torch.autograd.graph.saved_tensors_hooks.unpack_hook"]
    returns = dict(rows(index, "SELECT fullname, return_type FROM functions"))
    assert returns["torch.distributed.remote_device._remote_device.device"] == "torch._C.device"
    assert returns["torch.nn.parallel.replicate.replicate"] == "builtins.list[torch.nn.modules.module.Module]"


def test_icefall(sample, db, index):
    run("ingest", sample("icefall"), db=db)
    query = f"SELECT DISTINCT fullname FROM functions WHERE return_type = '{TENSOR}'"
    functions = column(index, query)
    assert len(functions) == 1373
    assert column(index, f"{query} AND origin = 'first_party'") == ["model.Tdnn.forward"]
    assert {hit.fullname for hit in index.returns("torch.Tensor") if hit.kind not in ("variable", "attribute")} == set(
        functions
    )
    assert [hit.fullname for hit in index.returns("Tensor", scope=Scope(origins=["first_party"]))] == [
        "model.Tdnn.forward"
    ]
    subclasses = "mros WHERE ancestor = 'torch.nn.modules.module.Module' AND position > 0"
    counts = [one(index, f"SELECT count(*) FROM {source}") for source in ("modules", "classes", "mros", subclasses)]
    assert counts == [663, 2428, 9469, 284]


def test_tic_tac_toe(sample, db, index):
    run("ingest", sample("tic_tac_toe"), "--python", "all", db=db)
    assert [p.project for p in index.projects()] == ["tic_tac_toe", "tic_tac_toe/libs", "tic_tac_toe/test_code"]
    assert one(index, "SELECT count(*) FROM modules_history") == 210
    assert column(index, "SELECT DISTINCT origin FROM modules_history WHERE module = 'builtins'") == ["stdlib"]


def test_ha_ctgpdx(sample, db, index):
    assert "no first-party module was found" in run("ingest", sample("ha-ctgpdx"), db=db).stderr
    assert one(index, "SELECT count(*) FROM modules") == 136


@on_both
def test_i3configger(sample, db):
    assert "written by mypy 0.511" in run("ingest", sample("i3configger"), db=db, status=2).stderr
