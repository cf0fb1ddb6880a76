"""scrapfly-crawler's JSON Lines, for the scripts that already read them."""

from __future__ import annotations

from datetime import datetime, timedelta
from typing import Any

from sitewalk.formats.jsonl import json_line
from sitewalk.formats.rows import Layout
from sitewalk.standards.charsets import decode
from sitewalk.tasks import Record


class ScrapflyLines:
    def __init__(self, layout: Layout) -> None:
        """The format leaves no choice."""

    def header(self) -> str:
        return ""

    def row(self, record: Record) -> str:
        if record.kind != "page":
            return ""
        facts = record.details().get("scrapfly")
        facts = facts if isinstance(facts, dict) else {}
        rendered, timing = facts.get("render_js", False), _timing(record)
        metadata = {
            "status_code": record.status,
            "content_type": record.content_type,
            "crawled_at": timing and timing["end"],
            "proxy_country": facts.get("country"),
            "render_js": rendered,
            "timing": timing,
            # Request headers may be credentials, so none are written.
            "scrape_params": {
                "render_js": rendered,
                "asp": facts.get("asp", False),
                "debug": False,
                "method": "GET",
                "headers": {},
            },
            "redirect_chain": [record.url, record.redirect_to] if record.redirect_to else [],
            "is_redirected": record.redirect_to is not None,
        }
        html = None if record.html is None else decode(record.html, record.charset or "utf-8")
        final_url = record.redirect_to or record.url
        return json_line(
            {"url": record.url, "final_url": final_url, "html": html, "metadata": metadata}
        )


def _timing(record: Record) -> dict[str, Any] | None:
    """In local time with no zone, as scrapfly-crawler writes it."""
    if not record.fetched_at:
        return None
    end = datetime.fromisoformat(record.fetched_at).astimezone().replace(tzinfo=None)
    start = end - timedelta(milliseconds=record.elapsed_ms)
    return {
        "start": start.isoformat(timespec="milliseconds"),
        "end": end.isoformat(timespec="milliseconds"),
        "duration_ms": record.elapsed_ms,
    }
