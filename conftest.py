"""Fixtures for every test. Whole crawls run against real servers on loopback."""

import os
import socket
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.postgres import new_store, postgres  # noqa: F401
from tests.support.sites import Site

OUR_VARIABLES = (
    *("SITEWALK_", "SCRAPFLY_", "CRAWLEE_", "CONCURRENT_REQUESTS", "MIN_CONCURRENCY"),
    *("MAX_CONCURRENCY", "MAX_RETRIES", "BASE_DELAY", "RENDER_JS"),
)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def clean_environment(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(OUR_VARIABLES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SITEWALK_STATE_DIR", str(tmp_path / "state"))


@pytest.fixture
def serve():
    """`serve({"/": links("/a"), "/a": "text"})` starts a Site, which stops with the test."""
    sites = []

    def start(*args, **options):
        sites.append(Site(*args, **options))
        return sites[-1]

    yield start
    for site in sites:
        site.close()


@pytest.fixture(scope="session")
def loopback_only():
    """For a test whose browser, cluster or links could otherwise reach beyond this machine."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.skip("needs a network namespace with only loopback: run scripts/test on Linux")


@pytest.fixture(scope="session")
def python_docs():
    folder = Path("/usr/share/doc/python3.11/html")
    if not (folder / "index.html").exists():
        pytest.skip("needs Debian's python3.11-doc")
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _forbid_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _forbid_skips((yield))


def _forbid_skips(report):
    """CI sets NO_SKIPS, since it installs everything. A reason that starts `optional:` may skip."""
    if report.skipped and os.environ.get("NO_SKIPS") and "optional:" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"skipped, but NO_SKIPS is set: {report.longrepr}"
    return report


def pytest_terminal_summary(terminalreporter):
    """Name what was skipped, once for each reason."""
    reasons = Counter(report.longrepr[2] for report in terminalreporter.stats.get("skipped", ()))
    for reason, count in reasons.most_common():
        terminalreporter.write_line(f"{reason} ({count})")
