"""A running dashboard, and a real browser."""

import os
import shutil
import signal
from contextlib import contextmanager, suppress

import psycopg
from playwright.sync_api import sync_playwright

from support import lacking, spawn
from support.databases import execute, is_postgres


def as_reader(target):
    """On PostgreSQL, as a role that can only read."""
    if not is_postgres(target):
        return target
    with suppress(psycopg.errors.DuplicateObject):
        execute(target, "CREATE ROLE viewer LOGIN")
    execute(target, "GRANT SELECT ON ALL TABLES IN SCHEMA public TO viewer")
    return target.replace("postgres@", "viewer@")


@contextmanager
def serving(target, *options):
    """Gives the site's URL."""
    with spawn("serve", "--port", "0", "--db", target, *options) as process:
        try:
            yield process.stdout.readline().split()[-1]
        finally:
            process.send_signal(signal.SIGINT)
            assert (process.communicate()[1], process.returncode) == ("Interrupted.\n", 130)


@contextmanager
def chromium():
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or lacking("Chromium")
    with sync_playwright() as playwright:
        flags = ["--disable-quic", "--disable-background-networking"]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


@contextmanager
def browser_tab(browser, site):
    """Fails on an error in the page, and on a request to anywhere else."""
    faults = []
    with browser.new_page(base_url=site) as tab:
        tab.on("console", lambda message: faults.append(message.text) if message.type == "error" else None)
        tab.on("pageerror", faults.append)
        tab.on("request", lambda request: None if request.url.startswith(site) else faults.append(request.url))
        yield tab
    assert faults == []
