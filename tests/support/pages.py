"""Reading the dashboard's pages through a test client."""

import html
import re
from functools import cache, partial
from urllib.parse import urljoin


def twin(client, url):
    path = url.partition("#")[0]
    response = client.get(f"{path}{'&' if '?' in path else '?'}format=json")
    assert response.status_code == 200, (url, response.text)
    return response.json


def listed(client, url, key, *columns):
    """Some columns of one of a page's lists."""
    rows = twin(client, url)["tables"][key]["rows"]
    return [tuple(row[name] for name in columns) if columns[1:] else row[columns[0]] for row in rows]


def section(client, url, key):
    """The HTML of one list."""
    return re.search(rf'<section id="{key}".*?</section>', client.get(url.partition("#")[0]).text, re.DOTALL)[0]


def row_of(fragment, words):
    (row,) = [row for row in re.findall(r"<tr>.*?</tr>", fragment, re.DOTALL) if words in text_of(row)]
    return row


def text_of(fragment):
    return " ".join(html.unescape(re.sub(r"<svg.*?</svg>|<[^>]*>", "", fragment, flags=re.DOTALL)).split())


def cells_of(row):
    """By heading."""
    return dict(re.findall(r'<td[^>]*data-label="([^"]*)">(.*?)</td>', row, re.DOTALL))


def links_of(fragment, base="/"):
    """Each link's text and URL."""
    found = re.findall(r'<a [^>]*?href="([^"]*)"[^>]*>(.*?)</a>', fragment, re.DOTALL)
    return [(text_of(text), urljoin(base, html.unescape(url))) for url, text in found]


def counted_links(client, url):
    """The links of a page that are a number: each with that number, and the length of the list that it leads to."""
    twin_of = cache(partial(twin, client))
    for text, target in links_of(client.get(url).text, url):
        if text.isdigit() and not target.startswith("/project/"):
            tables = twin_of(target.partition("#")[0])["tables"]
            yield target, int(text), tables[target.partition("#")[2] or next(iter(tables))]["total"]


def element(text, start):
    """The first element whose tag starts with this pattern. It must not hold another of its kind."""
    tag = re.match(r"\w+", start)[0]
    return re.search(rf"<{start}.*?</{tag}>", text, re.DOTALL)[0]
