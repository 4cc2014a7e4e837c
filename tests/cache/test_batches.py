"""The modules of a batch share what has been read, yet each gives the rows that it gives alone."""

import pickle
import random
import tarfile

import pytest
from support import ROOT

from typeindex.cache import data
from typeindex.cache.build import functions
from typeindex.ingest.rows.decode import Undecoded, decode_batch


@pytest.fixture(scope="module")
def batch():
    """Of several layouts and both formats, each after a damaged copy of itself."""
    contents = []
    for source in ("1.19.0-binary", "1.19.1-binary", "0.761"):
        with tarfile.open(ROOT / f"tests/data/zoo/{source}.tar.xz") as archive:
            contents += [archive.extractfile(m).read() for m in archive if ".data." in m.name and m.size < 40_000]
    chance = random.Random(0)
    chance.shuffle(contents)
    mixed = []
    for content in contents:
        at = chance.randrange(len(content))
        mixed += [content[:at] + chance.choice((b"", b"\2" + content[at + 1 :], b"\xff" + content[at + 1 :])), content]
    return [Undecoded(number, str(number), False, None, content) for number, content in enumerate(mixed)]


def outcome(decoded):
    return decoded.modules, decoded.types, {digest: (f.code, f.reason) for digest, f in decoded.faults.items()}


@pytest.mark.parametrize("most_known", [None, 50])
def test_a_module_decodes_alike_alone_and_after_others(batch, monkeypatch, most_known):
    alone = ({}, {}, {})
    for item in batch:
        for whole, part in zip(alone, outcome(decode_batch([item])), strict=True):
            whole.update(part)
    assert alone[0].keys() >= {item.digest for item in batch[1::2]}
    assert alone[2]
    if most_known:
        monkeypatch.setattr(data, "_MOST_KNOWN_VALUES", most_known)
    assert outcome(decode_batch(batch)) == alone


def test_a_decoded_batch_reaches_another_process_whole(batch):
    decoded = decode_batch(batch)
    arrived = pickle.loads(pickle.dumps(decoded))
    assert repr(outcome(arrived)) == repr(outcome(decoded))  # By text, since True == 1.


def test_parameters_count_toward_the_limit_of_their_own_module_even_if_they_are_recognised(batch, monkeypatch):
    binary = [item for item in batch[1::2] if data.is_binary(item.data)]
    counts = {digest: len(rows["ti_argument"]) for digest, (_, rows) in decode_batch(binary).modules.items()}
    largest = max(binary, key=lambda item: counts[item.digest])
    copies = [largest._replace(digest=str(number)) for number in range(4)]
    monkeypatch.setattr(functions, "_MAX_PARAMETERS", counts[largest.digest] * 2)
    assert not decode_batch(copies).faults
    monkeypatch.setattr(functions, "_MAX_PARAMETERS", counts[largest.digest] // 2)
    assert [fault.code for fault in decode_batch(copies).faults.values()] == ["over_limit"] * 4


def test_damage_to_a_field_that_the_index_leaves_out_is_a_fault(batch):
    item = next(item for item in batch[1::2] if data.is_binary(item.data) and b"__init__ of " in item.data)
    damaged = item._replace(digest="damaged", data=item.data.replace(b"__init__ of ", b"__init__\x80of "))
    assert list(decode_batch([item, damaged]).faults) == ["damaged"]
