"""A tool that reads a site as a table."""

from __future__ import annotations

from pathlib import Path

import msgspec

from sitewalk.formats.datasets import column_types
from sitewalk.formats.manifest import STOP_REASONS, Json, present
from sitewalk.formats.table import Row, Table
from sitewalk.formats.table_files import TABLE_FORMATS, table_format, write_table
from sitewalk.jsonable import as_json
from sitewalk.mcp.call import Call
from sitewalk.mcp.crawling import MaxPages
from sitewalk.mcp.tool import GRACE, Tool, Url
from sitewalk.mcp.wording import reworded
from sitewalk.recipes import UnsureError
from sitewalk.run import scrape
from sitewalk.run.spec import make_spec

_SECONDS = 120
"""For the samples, and again for the crawl."""
_ROWS_SHOWN_IF_SAVED = 3


class Scrape(Tool):
    """Get a site's records as rows. example is {column: value} of one at url."""

    network = True

    url: Url
    example: dict[str, str | int | float] = {}
    max_pages: MaxPages = 100
    render_js: bool = False
    save_to_file: str | None = None

    def seconds(self) -> float:
        return 2 * _SECONDS + GRACE

    def run(self, call: Call) -> Json:
        name = self.save_to_file
        call.folder.check_target(name, [f".{each}" for each in TABLE_FORMATS])
        with call.folder.draft() as draft:
            scraping = self._prepare(call, draft)
            rows, problem = _collect(scraping)
        if name is not None:
            with call.folder.draft() as draft:
                table = Table(lambda: rows, column_types(scraping.recipe))
                write_table(table, table_format(name) or "csv", str(draft))
                call.folder.keep(draft, name)
        stats = scraping.crawl.stats
        summary = present(
            rows=len(rows),
            columns=scraping.recipe.types,
            pagesRead=stats.pages,
            pagesLeft=stats.queued,
            stoppedReason=STOP_REASONS.get(stats.stop_reason or "", stats.stop_reason),
            otherRecords=scraping.others or None,
            warning=problem and reworded(problem),
        )
        shown = rows if name is None else rows[:_ROWS_SHOWN_IF_SAVED]
        return present(savedTo=name, summary=summary, rows=msgspec.json.decode(as_json(shown)))

    def _prepare(self, call: Call, store: Path) -> scrape.Scrape:
        options = call.options(
            store=store,
            extractors="none",
            max_pages=self.max_pages,
            max_time=_SECONDS,
            render_js=self.render_js,
        )
        example = {name: str(value) for name, value in self.example.items()}
        scraping = scrape.Scrape(make_spec(self.url, options), example)
        call.watch(scraping.crawl, self.max_pages)
        return scraping


def _collect(scraping: scrape.Scrape) -> tuple[list[Row], str | None]:
    """Return the rows, and why they are incomplete."""
    rows: list[Row] = []
    try:
        rows.extend(scraping)
    except UnsureError as error:
        if not rows:
            raise
        return rows, str(error)
    return rows, None
