"""Writing a scrape's rows, or a handler's items, when the crawl ends.

The table is read from the store, so it is whole after any resume. An earlier result stays as it
was unless this crawl is complete.
"""

from __future__ import annotations

import os

from sitewalk import privacy
from sitewalk.config.options import Options
from sitewalk.errors import UsageError
from sitewalk.formats.datasets import table_of
from sitewalk.formats.table_files import TABLE_FORMATS, table_format, write_table
from sitewalk.logs import log
from sitewalk.producer.ending import OWN_ENDINGS
from sitewalk.safetext import counted, redact
from sitewalk.store import Store


def table_format_of(options: Options) -> str | None:
    """Return the format of the table that the crawl writes. None if it writes pages or nothing."""
    scrape = options.scrape
    output = options.output
    by_name = table_format(output.output)
    if scrape.recipe_text is not None:
        return _scrape_format(output.format or by_name, output.output)
    wants_pages = output.format or scrape.select or scrape.bodies or by_name == "jsonl"
    return by_name if scrape.handler and not wants_pages else None


def _scrape_format(name: str | None, path: str | None) -> str | None:
    if name is None and path is None:
        return None
    if name is None and os.path.splitext(path or "")[1] in ("", ".txt"):
        return "csv"
    if name not in TABLE_FORMATS and not name == table_format(path) == "sql":
        raise UsageError(
            f"scrape writes {', '.join(TABLE_FORMATS)}, a .db file or a postgresql:// URL, "
            f"not {name or redact(path or '')}"
        )
    return name


def write_table_output(options: Options, store: Store) -> None:
    name = table_format_of(options)
    if name is None:
        return
    path = None if options.output.output == "-" else options.output.output
    shown = redact(path or "stdout")
    stats = store.stats
    if stats.problem or stats.stop_reason not in OWN_ENDINGS:
        if path and (name == "sql" or (os.path.isfile(path) and os.path.getsize(path))):
            log.warning("kept %s as it was, since the crawl is incomplete", shown)
            return
        if not (stats.rows or stats.items):
            return

    datasets = store.datasets()
    dataset = datasets[0] if len(datasets) == 1 else "default"
    with privacy.tracking():
        privacy.note_source(lambda: options.has_credentials)
        count = write_table(table_of(store, dataset), name, path, raw_csv=options.output.raw_csv)
    if path:
        log.info("Wrote %s to %s.", counted(count, "row"), shown)
    if others := [each for each in datasets if each != dataset]:
        log.warning("%s lacks these datasets: %s; export --dataset", shown, ", ".join(others))
