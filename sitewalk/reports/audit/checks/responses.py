"""Statuses, redirects, and how a page is delivered."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from sitewalk.answers import Answer, classify, is_wall
from sitewalk.config.values import POSITIVE_DURATION, SIZE
from sitewalk.reports.audit.checks.check import (
    Check,
    adjustable,
    and_others,
    is_dead,
    listed,
    outcome,
)
from sitewalk.reports.facts import Facts
from sitewalk.reports.findings import Affected
from sitewalk.reports.site import SiteModel


def _with_source(site: SiteModel, page: Facts, detail: str) -> Affected:
    """It names the link to change, which may be to a redirect that ends here."""
    graph = site.graph
    if source := graph.first_source(page):
        detail += f", linked from {and_others(source.url, graph.in_links(page))}"
        if redirects := listed((each.url for each in graph.linked_redirects_to(page)), 3):
            how = "directly or through" if graph.is_linked_directly(page) else "through"
            detail += f" {how} {redirects}"
    return Affected(page.url, detail, tuple(sorted(each.url for each in graph.sources(page))))


def with_status(statuses: range | tuple[None], site: SiteModel) -> Iterator[Affected]:
    for page in site.pages:
        if page.status in statuses and not is_wall(page):
            yield _with_source(site, page, outcome(page))


def endless_redirects(site: SiteModel) -> Iterator[Affected]:
    for page in site.pages:
        if page.error and page.status and classify(page) is Answer.BROKEN_REDIRECT:
            yield _with_source(site, page, page.error.message)
        elif page.status in range(300, 400) and not page.redirect_to:
            yield _with_source(site, page, f"HTTP {page.status} with no Location")


def _redirects(site: SiteModel) -> Iterator[tuple[Facts, list[str]]]:
    """Each redirect that does not end in an error, with the URLs that it leads through."""
    for page in site.pages:
        if page.redirect_to:
            hops = site.chain(page)
            endless = any(classify(hop) is Answer.BROKEN_REDIRECT for hop in hops)
            if not (endless or is_dead(hops[-1])):
                yield page, [hop.redirect_to for hop in hops if hop.redirect_to]


def redirect_chains(site: SiteModel) -> Iterator[Affected]:
    inner = {page.redirect_to for page in site.pages}
    for page, urls in _redirects(site):
        if len(urls) > 1 and (page.url not in inner or site.graph.in_links(page)):
            yield _with_source(site, page, "to " + ", then ".join(urls))


def linked_redirects(site: SiteModel) -> Iterator[Affected]:
    for page, urls in _redirects(site):
        if len(urls) == 1 and site.graph.in_links(page):
            yield _with_source(site, page, outcome(page))


def truncated(site: SiteModel) -> Iterator[Affected]:
    return (Affected(page.url) for page in site.pages if page.is_html and page.truncated)


@adjustable(2.0, POSITIVE_DURATION)
def slow(seconds: float) -> Check:
    def find(site: SiteModel) -> Iterator[Affected]:
        as_sent = (page for page in site.pages if page.is_html and not page.rendered)
        pages = [page for page in as_sent if page.elapsed_ms > seconds * 1000]
        for page in sorted(pages, key=lambda page: -page.elapsed_ms):
            yield Affected(page.url, f"{page.elapsed_ms / 1000:.1f} s")

    title = f"Page took over {seconds:g} s to fetch"
    fix = "Cache the page, once you have ruled out that the crawl itself slowed the server."
    return Check(
        "slow_response",
        "notice",
        title,
        fix,
        find,
        ("headers", "as_sent"),
        steady=False,
        why="Visitors leave slow pages, and search engines crawl fewer of them.",
    )


@adjustable(10_000, SIZE)
def uncompressed(most: int) -> Check:
    def find(site: SiteModel) -> Iterator[Affected]:
        for page in site.html_pages:
            if page.size and page.size > most and not (page.compressed or page.rendered):
                yield Affected(page.url, f"{page.size / 1000:,.0f} KB")

    title = f"Page over {most / 1000:,g} KB is not compressed"
    fix = "Turn on gzip or Brotli for HTML on the server."
    return Check(
        "uncompressed",
        "notice",
        title,
        fix,
        find,
        ("headers", "as_sent"),
        why="The page takes several times as long to download as it needs to.",
    )


CHECKS = (
    Check(
        "status_4xx",
        "error",
        "Page answers 4xx",
        "Restore or redirect the page, or change the links to it.",
        partial(with_status, range(400, 500)),
        rows="answer",
        why="Visitors reach an error, and search engines drop the page.",
    ),
    Check(
        "status_5xx",
        "error",
        "Page answers 5xx",
        "Look for the cause in the server's log.",
        partial(with_status, range(500, 1000)),
        rows="answer",
        why="Visitors reach an error, and search engines crawl the whole site less.",
    ),
    Check(
        "no_response",
        "error",
        "Page does not answer",
        "Check the host's name, certificate and load, or change the links to it.",
        partial(with_status, (None,)),
        rows="answer",
        why="Neither visitors nor search engines can open the page.",
    ),
    Check(
        "redirect_loop",
        "error",
        "Redirect never reaches a page",
        "Point the redirect at a page that answers 200.",
        endless_redirects,
        rows="answer",
        why="Browsers show an error in place of the page.",
    ),
    Check(
        "redirect_chain",
        "warning",
        "Redirect leads to another redirect",
        "Redirect straight to the last URL.",
        redirect_chains,
        rows="answer",
        why="Each step delays visitors, and search engines give up on long chains.",
    ),
    Check(
        "redirect_linked",
        "notice",
        "Links go through a redirect",
        "Link to the final URL.",
        linked_redirects,
        ("links",),
        rows="working target",
        why="Every visit takes an extra round trip to the server.",
    ),
    Check(
        "truncated",
        "warning",
        "Page was cut short, so its content was not checked",
        "Make the page smaller, or crawl again with a higher limit on its size.",
        truncated,
        why="Search engines, too, read only the start of a very large page.",
    ),
    slow,
    uncompressed,
)
