"""Two small projects with a little of everything, for the cookbook and the dashboard."""

from datetime import UTC, datetime

SHOP = {
    "shop/__init__.py": "from shop.cart import Cart, total",
    "shop/errors.py": "class ShopError(Exception): ...\nclass SoldOut(ShopError): ...",
    "shop/old.py": "from warnings import deprecated\n@deprecated('<b>use total</b>')\ndef price() -> int: return 1",
    "shop/cart.py": '''
        from typing import Any
        import click
        import absent
        import shop.stock
        from shop.old import price
        class Cart:
            """<script>alert(1)</script> & a cart."""
            def add(self, item: str, gift: bool = False) -> "Cart": return self
        class Basket(Cart): ...
        def total(cart: Cart) -> int: return 0
        def label(cart) -> str: return 1
        def extra() -> dict[str, Any]: return {}
        @absent.cached
        def lookup(a: int, b: int, c: int, d: int, e: int, f: int) -> int: return a
    ''',
    "shop/stock.py": "import shop.cart",
}
EARLIER = {**SHOP, "shop/stock.py": "import shop.cart\ndef count(item): ..."}


def fill(index, checked, damaged):
    """`damaged` is a copy of a project with a JSON cache, which loses its module here."""
    index.ingest(checked(EARLIER), project="shop", label="v1", at=datetime(2025, 1, 1, tzinfo=UTC), source=True)
    index.ingest(checked(SHOP), project="shop", label="v2", at=datetime(2025, 2, 1, tzinfo=UTC), source=True)
    (damaged / ".mypy_cache/3.13/m.data.json").write_text("")
    index.ingest(damaged, project="<i>odd</i>/x")
