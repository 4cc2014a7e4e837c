"""Fetches exchange rates."""

import httpx
from requests import get


def rate(currency):
    return float(get("https://rates.example/today", params={"to": currency}).text)


def history(currency: str) -> str:
    return httpx.get("https://rates.example/history", params={"to": currency}, timeout=10).text


def post_invoice(invoice: dict[str, str], certificate: str) -> None:
    httpx.post("https://ledger.example/invoices", json=invoice, cert=certificate)
