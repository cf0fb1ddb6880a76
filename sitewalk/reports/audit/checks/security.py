"""What travels over plain http."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cache

from sitewalk.extract.assets import is_loaded
from sitewalk.reports.audit.checks.check import Check, OnPage, listed
from sitewalk.reports.audit.checks.needs import SUBJECTS
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel
from sitewalk.standards.addresses import is_address
from sitewalk.standards.urls import hostname_of, origin_of
from sitewalk.store.parts import scan_links

_FRAMES = ("iframe", "frame")


def is_local(url: str) -> bool:
    """Browsers take http to this machine as secure, and a preview there has no certificate."""
    name = hostname_of(url)
    if is_address(name):
        return name == "::1" or name.startswith("127.")
    return name.rpartition(".")[2] == "localhost"


def mixed(site: SiteModel) -> Iterator[Affected]:
    if not site.kept(SUBJECTS["https page"]):
        return
    found: dict[int, list[str]] = defaultdict(list)
    for seq, assets in scan_links(site.store, "assets", lambda text: '"http:' in text):
        found[seq] += [x.url for x in assets if x.url.startswith("http:") and is_loaded(x)]
    for seq, links in scan_links(site.store, "links", lambda text: 'frame"' in text):
        found[seq] += [x.url for x in links if x.kind in _FRAMES and x.url.startswith("http:")]
    for page in site.html_pages:
        if (urls := found.get(page.seq)) and page.url.startswith("https:"):
            yield Affected(page.url, listed(urls))


def insecure_form(page: Facts) -> str | None:
    action = page.html.insecure_form if page.html else ""
    if not action or (page.url.startswith("http:") and is_local(action)):
        return None
    return f"it sends to {action}"


def over_http(site: SiteModel) -> Iterator[Affected]:
    has_https = site.kept(SUBJECTS["https page"])
    is_preview = cache(is_local)
    for page in site.pages:
        if not (page.is_html and page.url.startswith("http:")):
            continue
        if has_https or not is_preview(origin_of(page.url) + "/"):
            yield Affected(page.url)


def _is_a_preview(site: SiteModel) -> str | None:
    if any(page.url.startswith("http:") and is_local(page.url) for page in site.html_pages[:1]):
        return "the site is on this machine (crawl its public address)"
    return None


CHECKS = (
    Check(
        "mixed_content",
        "error",
        "https page loads something over http",
        "Load it over https: browsers block or rewrite the request.",
        mixed,
        ("assets", "links"),
        "https page",
        why="Browsers block the file, or mark the page as not secure.",
    ),
    Check(
        "form_insecure",
        "error",
        "Form is sent over http",
        "Give the form an https action.",
        OnPage(insecure_form),
        ("meta", "current"),
        why="Others on the network can read what visitors type.",
    ),
    Check(
        "http_page",
        "warning",
        "Page is served over http",
        "Redirect it to https.",
        over_http,
        ("html",),
        gap=_is_a_preview,
        rows="address",
        why="Browsers mark the page as not secure, and Google prefers https.",
    ),
)
