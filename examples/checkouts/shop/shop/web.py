"""The shop's pages."""

from flask import Flask

from shop import stock

app = Flask(__name__)


@app.get("/")
def home() -> str:
    return stock.catalog()


@app.get("/items/<item>")
def item_page(item: str) -> str:
    return f"{stock.count(item)} in stock, at {stock.price(item)} each"


@app.get("/items/<item>/picture")
def item_picture(item: str) -> bytes:
    return stock.picture(item)
