"""Asks the warehouse what is in stock."""

import httpx
import requests

PROXY = "http://proxy.example:3128"


def warehouse() -> httpx.Client:
    return httpx.Client(base_url="https://warehouse.example", proxies=PROXY)


def count(item: str) -> int:
    return int(warehouse().get(f"/stock/{item}").text)


def catalog() -> str:
    return requests.get("https://warehouse.example/catalog").text


def picture(item: str) -> bytes:
    return requests.get(f"https://warehouse.example/pictures/{item}", timeout=5).content


def price(item: str) -> float:
    return float(httpx.get(f"https://prices.example/{item}", proxies=PROXY).text)
