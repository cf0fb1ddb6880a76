"""`-sd`: the seed's links, once each, less those that the scope or robots.txt turned away."""

from __future__ import annotations

from collections.abc import Iterator

from msgspec.structs import replace

from sitewalk.engine.control import Control
from sitewalk.records import Link
from sitewalk.standards.urls import UrlRules
from sitewalk.store.writer import Writer
from sitewalk.tasks import Record, to_json


def with_listed_links(
    batches: Iterator[list[Record]], writer: Writer, rules: UrlRules, control: Control
) -> Iterator[list[Record]]:
    """The pages wait for the end, when every link has been judged."""
    records = [record for batch in batches for record in batch]
    for record in records:
        links: dict[bytes, Link] = {}
        for link in record.link_list():
            links.setdefault(rules.fingerprint(link.url), replace(link, url=rules.clean(link.url)))
        # A link with no reason is a seed, unless the crawl was cut short before judging it.
        kept = ("single_depth", None) if control.stop_reason == "done" else ("single_depth",)
        listed = {
            fingerprint for fingerprint, _, reason in writer.seen(list(links)) if reason in kept
        }
        record.links = to_json(
            [link for fingerprint, link in links.items() if fingerprint in listed]
        )
    yield records
