"""Running `serve`, and reading what it shows."""

import csv
import io
import re
import signal
from contextlib import contextmanager

import pytest
import requests

from tests.support.commands import start, wait_until


@contextmanager
def serving(store, *flags):
    process = start("serve", store, "--port", 0, "--no-token", *flags)
    try:
        yield re.search(r"at (http://127\S+)/", process.stderr.readline())[1]
    finally:
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate()[1]


def get(url, status=200, **options):
    """Waits for an analysis that is still being made."""
    replies = (requests.get(url, timeout=60, **options) for _ in iter(int, 1))
    (reply,) = wait_until(lambda: [reply] if (reply := next(replies)).status_code != 202 else None)
    assert reply.status_code == status, reply.text[-500:]
    return reply


def table(reply):
    return list(csv.DictReader(io.StringIO(reply.content.decode("utf-8-sig"))))


def serious_faults(tab):
    """What axe finds on the page, in light and in dark."""
    tab.evaluate(pytest.importorskip("axe_playwright_python.sync_playwright").Axe().axe_script)
    found = set()
    for scheme, rules in (("light", {}), ("dark", {"runOnly": ["color-contrast"]})):
        tab.emulate_media(color_scheme=scheme)
        faults = tab.evaluate("rules => axe.run(rules).then(all => all.violations)", rules)
        found |= {
            (tab.url, scheme, fault["id"], fault["nodes"][0]["html"][:80])
            for fault in faults
            if fault["impact"] in ("serious", "critical")
        }
    return found


def shows(tab, selector):
    from playwright.sync_api import expect

    return expect(tab.locator(selector))
