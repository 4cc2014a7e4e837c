"""The benchmark's oracle for inference: a real trace, held against a real scan."""

import sys
from pathlib import Path

from support.mypy_runs import write

from benchmark.inference.reaching import score_reach
from benchmark.inference.scoring import read_trace, score
from benchmark.inference.traced import CALLS, TESTS, trace_tests

SHOP = """\
import os

class Cart:
    def total(self): return 1
class BigCart(Cart):
    def total(self): return 2
class Bill:
    def total(self): return 3

def checked(): return "é", Cart().total()
def overridden(cart: Cart): return cart.total()
def inferred(cart): return cart.total()
def misled(cart): return cart.total()
def unknown(cart): return cart.total()
def standard(prices): return prices.update({})
def never(): return misled(Cart())
def in_c(): return os.getcwd()
"""
TEST = """\
import shop

def test_shop():
    shop.checked()
    shop.overridden(shop.BigCart())
    shop.inferred(shop.Cart())
    shop.standard({"a": 1})
    shop.in_c()
    eval("shop.misled(shop.Bill()), shop.unknown(shop.Cart()), shop.unknown(shop.Bill())")
    if not shop.checked():
        shop.unknown(shop.Cart()), shop.unknown(shop.Bill())
"""


def test_a_scan_is_scored_against_what_ran(db, index, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    source = write(tmp_path / "app", {"shop.py": SHOP, "test_shop.py": TEST})
    assert "1 passed" in trace_tests(source, Path(sys.executable), [], tmp_path)
    trace = read_trace(tmp_path / CALLS, source)
    index.scan(source, project="app")
    found = score(db, "app", trace)

    def functions(places):
        lines = (SHOP.splitlines()[place.line - 1] for place in places if place.path == "shop.py")
        return {line.removeprefix("def ").partition("(")[0] for line in lines}

    assert functions(found.ran) == {"checked", "overridden", "inferred", "misled", "unknown"}
    assert functions(found.checked) == {"checked", "overridden"}
    assert functions(found.right) == {"checked", "overridden", "inferred"}
    assert functions(found.possible) == {"checked", "overridden", "inferred", "unknown"}
    assert functions(call.place for call in found.right_inferences) == {"inferred", "standard"}
    assert functions(call.place for call in found.wrong_inferences) == {"misled"}
    assert functions(place for place, ran in trace.items() if "os.getcwd" in ran.standard_targets) == {"in_c"}

    pairs = score_reach(db, "app", tmp_path / TESTS)
    ran = {"checked", "overridden", "inferred", "standard", "in_c", "misled", "unknown"}
    ran |= {"Cart.total", "BigCart.total", "Bill.total"}
    assert pairs.ran == {("test_shop.test_shop", f"shop.{name}") for name in ran}
    assert pairs.ran - pairs.listed == {("test_shop.test_shop", "shop.misled")}  # Only `eval` calls it.
