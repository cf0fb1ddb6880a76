"""The options that the producer reads: what to crawl, how fast, and as whom."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from sitewalk.config.checks import CREDENTIALS, HEADERS, PARAMETERS, PATTERNS, PRIORITY, PROXIES
from sitewalk.config.values import (
    DURATION,
    PATH,
    POSITIVE_DURATION,
    SWITCH,
    choice,
    number,
    option,
    several,
    text,
    whole,
)
from sitewalk.records import Link

STATUSES = several(whole(100, 999), commas=True)


@dataclass(frozen=True)
class ScopeOptions:
    """What to crawl"""

    scope: str = option(
        "domain",
        choice("all", "domain", "host", "origin"),
        "which links to follow, judged against the seeds",
        shown_default="all on the command line, domain in Python",
        commands="check",
        recheck="refused",
    )
    single_depth: bool = option(
        False, SWITCH, "fetch only the seed and print its links", short="-sd"
    )
    max_depth: int | None = option(
        None,
        whole(0),
        "most links from a seed, by the shortest path",
        commands="check",
        recheck="refused",
    )
    include: tuple[str, ...] = option(
        (),
        PATTERNS,
        "follow only URLs that match: a substring, glob:… or re:…",
        commands="check",
        recheck="refused",
    )
    exclude: tuple[str, ...] = option(
        (), PATTERNS, "skip URLs that match; beats --include", short="-e", recheck="saved"
    )
    sitemaps: bool = option(
        False,
        SWITCH,
        "also queue what robots.txt's sitemaps, or /sitemap.xml, list",
        commands="check",
        recheck="refused",
    )
    obey_nofollow: bool = option(
        False, SWITCH, "skip rel=nofollow links, and all links of a page marked nofollow"
    )
    skip_marked: bool = option(
        False,
        SWITCH,
        "skip links in elements marked data-sitewalk-ignore or data-proofer-ignore; check sets it",
        flag=False,
        internal=True,
    )
    outside_files: bool = option(
        True,
        SWITCH,
        "fetch assets and downloads' redirects from any public host; check has its own rule",
        flag=False,
        internal=True,
    )
    check_external: bool = option(
        False, SWITCH, "check links that leave the scope, without crawling them"
    )
    check_assets: bool = option(False, SWITCH, "check images, scripts, styles and media")
    fold_slash: bool = option(False, SWITCH, "treat /d and /d/ as one page", fixed=True)
    keep_params: bool = option(
        False, SWITCH, "keep tracking and session parameters in URLs", recheck="saved", fixed=True
    )
    ignore_param: tuple[str, ...] = option(
        (),
        PARAMETERS,
        "drop this query parameter from URLs: a name, or a glob such as 'sort*'",
        commands="check",
        recheck="saved",
        fixed=True,
    )
    follow_traps: bool = option(
        False,
        SWITCH,
        "go on with families of URLs that have stopped yielding new text and links",
        commands="check",
        recheck="refused",
    )
    max_pages_per_domain: int | None = option(
        None, whole(1), "most pages from one registered domain, counted across resumes"
    )
    prefer: tuple[str, ...] = option(
        (), PATTERNS, "fetch URLs that match first, in the order given; patterns as in --include"
    )
    priority: Callable[[Link], float] | None = option(
        None, PRIORITY, "gives each new link a number; higher is fetched first", flag=False
    )
    max_url_length: int = option(2048, whole(1, 65000), "skip links longer than this")
    max_repeats: int = option(
        5, whole(1), "skip links whose path has one segment more often than this"
    )


@dataclass(frozen=True)
class PaceOptions:
    """How fast, and how much"""

    workers: int | None = option(
        None,
        whole(1, 10_000),
        "most consumer processes",
        short="-w",
        shown_default="twice the CPUs; on Ray, the cluster's CPUs",
        commands="check sitemap",
        recheck="saved",
    )
    robots: bool = option(
        False,
        SWITCH,
        "robots mode: one consumer, one request at a time, at least Crawl-delay apart, and "
        "robots.txt applies to the seeds too",
        short="-r",
        commands="check",
        recheck="saved",
    )
    ignore_robots: bool = option(
        False,
        SWITCH,
        "do not obey robots.txt or Crawl-delay",
        commands="check sitemap",
        recheck="saved",
    )
    robots_agent: str = option(
        "sitewalk",
        text("NAME"),
        "the name to look for in robots.txt",
        commands="check sitemap",
        recheck="saved",
    )
    max_pages: int | None = option(
        None,
        whole(1),
        "stop after this many pages, counted across resumes",
        commands="check",
        recheck="refused",
    )
    max_time: float | None = option(
        None, POSITIVE_DURATION, "stop this run after this long", commands="check sitemap"
    )
    concurrency: int = option(
        64, whole(1, 100_000), "most requests in flight", commands="check sitemap", recheck="saved"
    )
    per_host: int | None = option(
        None,
        whole(1, 100_000),
        "most requests in flight to one host",
        shown_default="from 2, up to 32 as the host allows",
        commands="check sitemap",
        recheck="saved",
    )
    min_concurrency: int = option(
        1, whole(1, 100_000), "never back off below this many requests in flight"
    )
    delay: float | None = option(
        None,
        DURATION,
        "least gap between requests to a host, which then gets one at a time",
        commands="check sitemap",
        recheck="saved",
    )
    jitter: float = option(
        0.0,
        number("PCT", 0, 1000),
        "lengthen each gap by up to this percentage, at random",
        recheck="saved",
    )
    max_rate: float | None = option(
        None,
        number("N", 0.01, 1e9),
        "most requests a minute, in all",
        commands="check sitemap",
        recheck="saved",
    )


QUICK_RETRIES = {"max_retries": 2, "base_delay": 1.0, "max_wait": 30.0}
"""The defaults of `check` and `redirects`: one dead site must not hold up a build for minutes."""


@dataclass(frozen=True)
class RetryOptions:
    """Retries and redirects"""

    max_retries: int = option(
        3,
        whole(0, 1000),
        "retries after a network error, a 408, a 5xx or a handler's error",
        commands="check sitemap",
        recheck="saved",
    )
    base_delay: float = option(
        2.0,
        DURATION,
        "the wait before a first retry; it doubles, up to 60s",
        commands="check sitemap",
        recheck="saved",
    )
    max_wait: float = option(
        300.0,
        DURATION,
        "give a host up for this run when it is down, or asks for a pause, for longer than this",
        commands="check sitemap",
        recheck="saved",
    )
    max_redirects: int = option(
        10, whole(0, 100), "most redirects in a row", commands="check sitemap", recheck="saved"
    )


@dataclass(frozen=True)
class IdentityOptions:
    """Credentials, cookies and proxies"""

    header: dict[str, str] = option(
        {},
        HEADERS,
        "a header for the seeds' origins only",
        short="-H",
        secret=True,
        commands="check sitemap",
        recheck="secret",
    )
    auth: str | None = option(
        None,
        CREDENTIALS,
        "basic authentication, for the seeds' origins only",
        secret=True,
        commands="check sitemap",
        recheck="secret",
    )
    cookies: str | None = option(
        None,
        PATH,
        "cookies to start with, in Netscape format",
        saved=False,
        commands="check sitemap",
        recheck="given",
    )
    had_credentials: bool = option(
        False,
        SWITCH,
        "a run of this crawl had credentials, which are never stored; such a run sets it",
        flag=False,
        internal=True,
    )
    proxy: tuple[str, ...] = option(
        (),
        PROXIES,
        "an HTTP or SOCKS proxy; several are rotated",
        shown_default="the usual proxy variables",
        commands="check sitemap",
        recheck="saved",
        may_hold_password=True,
    )
    sessions: int | None = option(
        None,
        whole(1, 10_000),
        "how many sessions take turns, each with its own cookies and proxy",
        shown_default="one for each proxy",
    )
    blocked_status: tuple[int, ...] = option(
        (403, 429), STATUSES, "statuses that retire a session, when there are several sessions"
    )
    untrusted_seeds: bool = option(
        False,
        SWITCH,
        "give the seeds no exemption from robots.txt or the address guard",
        recheck="saved",
    )
