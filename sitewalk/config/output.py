"""The options for what a crawl extracts, where that goes, and what it says meanwhile."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sitewalk.config.checks import EXTRACTORS, HANDLER, SELECTIONS, parse_name
from sitewalk.config.crawling import STATUSES
from sitewalk.config.values import (
    CALLBACK,
    PATH,
    POSITIVE_DURATION,
    SWITCH,
    Type,
    choice,
    option,
    several,
    text,
    whole,
)
from sitewalk.records import Failure


@dataclass(frozen=True)
class ScrapeOptions:
    """Scraping"""

    select: dict[str, str] = option(
        {}, SELECTIONS, "add a column: the text of CSS, or CSS@attribute; NAME[] takes every match"
    )
    extractors: dict[str, Any] | None = option(
        None,
        EXTRACTORS,
        "what to put in each page's data: links, seo, headings, images, meta, schema, content, "
        "state, product, default, all, none or a plug-in's",
        shown_default="with --store, all but links and content",
    )
    bodies: tuple[str, ...] = option(
        (),
        several(choice("html", "text", "markdown"), commas=True),
        "add these to rows and the store",
    )
    content: str = option(
        "model", choice("model", "markup"), "what chooses the main content, for text and Markdown"
    )
    handler: Any = option(
        None, HANDLER, "run this function on each page, and follow only what it enqueues"
    )
    handler_timeout: float = option(
        60.0, POSITIVE_DURATION, "the time allowed for a page's handler and extractors"
    )
    handle_status: tuple[int, ...] = option(
        (), STATUSES, "statuses besides 2xx that go to the handler, and are not retried"
    )
    min_items: int | None = option(
        None,
        whole(0),
        "with fewer items, or pages with a --select value, the crawl is incomplete",
        shown_default="a handler must give an item, a value or a file",
    )
    recipe_text: str | None = option(
        None,
        Type(str, "", "str"),
        "the recipe, as TOML, that gives each page's records; scrape sets it",
        flag=False,
        internal=True,
    )
    parser: str = option("turbohtml", choice("turbohtml", "soup"), "what finds the links")
    max_links: int = option(
        50_000,
        whole(1),
        "most distinct links taken from one page",
        commands="check",
        recheck="given",
    )
    on_error: Callable[[Failure], object] | None = option(
        None, CALLBACK, "called for each failure that will be retried", flag=False, saved=False
    )
    on_failed: Callable[[Failure], object] | None = option(
        None, CALLBACK, "called for each page that fails for good", flag=False, saved=False
    )


@dataclass(frozen=True)
class OutputOptions:
    """Output"""

    format: str | None = option(
        None,
        Type(parse_name, "FORMAT", "str"),
        "how pages are written: urls, links, jsonl, json, csv, scrapfly or a plug-in's",
        short="-f",
        shown_default="by the ending of --output, else urls",
    )
    output: str | None = option(
        None, PATH, "write to this file instead of stdout", short="-o", may_hold_password=True
    )
    raw_csv: bool = option(
        False,
        SWITCH,
        "put no ' before CSV cells that start with = + - or @; not safe for spreadsheets",
        commands="export",
    )


@dataclass(frozen=True)
class StoreOptions:
    """Keeping and resuming"""

    store: str | None = option(
        None,
        PATH,
        "keep the crawl in this SQLite file, or at a postgresql:// URL",
        saved=False,
        commands="check",
        recheck="refused",
    )
    resume: bool = option(
        False,
        SWITCH,
        "go on with --store, or else with the newest unfinished crawl of these seeds",
        saved=False,
        commands="check",
        recheck="refused",
    )
    overwrite: bool = option(
        False,
        SWITCH,
        "replace the crawl in --store",
        saved=False,
        commands="check",
        recheck="refused",
    )
    retry_failed: bool = option(
        False, SWITCH, "with --resume, try the pages that failed again", saved=False
    )
    since: str | None = option(
        None,
        PATH,
        "an earlier crawl's store: pages that the server says are unchanged come from it",
        commands="check",
        recheck="refused",
        may_hold_password=True,
    )
    trust_lastmod: bool = option(
        False,
        SWITCH,
        "with --since and --sitemaps, make no request for a page whose lastmod has not moved",
    )


@dataclass(frozen=True)
class RunOptions:
    """Running"""

    seeds: tuple[str, ...] = option(
        (),
        several(PATH),
        "read seeds from a list or a table; - is stdin",
        saved=False,
        commands="check",
        recheck="refused",
    )
    column: str | None = option(
        None,
        text("NAME"),
        "the column of --seeds that holds the URLs, by its heading or its number",
        saved=False,
        commands="check",
        recheck="refused",
    )
    config: str | None = option(None, PATH, "read options from a TOML file", saved=False)
    ray: str | None = option(
        None,
        text("ADDRESS"),
        "run the consumers on a Ray cluster: HOST:PORT, auto, or local to start one",
        saved=False,
    )
    in_process: bool = option(
        False,
        SWITCH,
        "run handlers in this process, with no time limit, so that a debugger works",
        saved=False,
    )


@dataclass(frozen=True)
class LogOptions:
    """Logging"""

    verbose: bool = option(
        False,
        SWITCH,
        "log every request",
        short="-v",
        saved=False,
        commands="check sitemap",
        recheck="given",
    )
    silent: bool = option(
        False,
        SWITCH,
        "no log, progress or summary",
        short="-s",
        saved=False,
        commands="check sitemap export import",
        recheck="given",
    )
    log_level: str | None = option(
        None,
        choice("debug", "info", "warning", "error"),
        "log this level and above",
        shown_default="info",
        saved=False,
        commands="check sitemap",
        recheck="given",
    )
    log_format: str = option(
        "text",
        choice("text", "json"),
        "json writes lines that bunyan reads",
        saved=False,
        commands="check sitemap import",
        recheck="given",
    )
