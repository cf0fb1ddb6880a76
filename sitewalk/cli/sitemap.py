"""`sitemap URL`: what a site's sitemaps list."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import msgspec

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import INTERRUPTED, OK
from sitewalk.config.options import options_of
from sitewalk.formats.rows import csv_line, json_line
from sitewalk.logs import log
from sitewalk.reports.sitemap import SitemapReading
from sitewalk.safetext import counted
from sitewalk.standards.sitemaps import SitemapEntry


def parser() -> Parser:
    made = Parser(
        "sitemap",
        "[FLAGS] URL",
        "List the URLs in a sitemap, through any indexes, without fetching them.\n"
        "Given a site's address, it reads the sitemaps in robots.txt, and /sitemap.xml.",
    )
    made.add_argument("url", metavar="URL", help="a sitemap, a feed or a site")
    made.add_argument(
        "-f",
        "--format",
        choices=("urls", "json", "jsonl", "csv"),
        default="urls",
        help="all but urls show lastmod",
    )
    made.add_options(options_of("sitemap"))
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    reading = SitemapReading(args.url, made.given(args))
    with console_for(reading.options.log) as console:
        with watching(reading.crawl, console):
            reading.crawl.run()
        if reading.crawl.stats.stop_reason == "interrupted":
            return INTERRUPTED
        count = 0
        for count, entry in enumerate(reading.entries(), 1):
            sys.stdout.write(_line(entry, args.format, count == 1))
        if args.format == "json":
            print("]" if count else "[]")
        reading.check_complete()
        log.info("%s listed.", counted(count, "URL"))
    return OK


def _line(entry: SitemapEntry, format: str, first: bool) -> str:
    row = msgspec.structs.asdict(entry)
    if format == "urls":
        return entry.url + "\n"
    if format == "jsonl":
        return json_line(row)
    if format == "json":
        return ("[" if first else ",") + json_line(row)
    header = csv_line(row) if first else ""
    return header + csv_line(row.values())
