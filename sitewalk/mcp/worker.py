"""The process in which tools run, one call at a time. It reads and writes a line of JSON each.

A tool never runs in the server: a regex that backtracks holds the interpreter, and only killing
a process ends it. The end of the input means "stop, save what you have, and exit".
"""

from __future__ import annotations

import faulthandler
import os
import signal
import threading
import traceback
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, BinaryIO

import msgspec

from sitewalk import privacy
from sitewalk.errors import SitewalkError
from sitewalk.formats.manifest import Json
from sitewalk.mcp import (
    analyzing,
    api,
    auditing,
    comparing,
    crawling,
    extracting,
    fetching,
    linking,
    scraping,
    searching,
)
from sitewalk.mcp.budget import fitted
from sitewalk.mcp.call import Call, Policy
from sitewalk.mcp.tool import Tool
from sitewalk.mcp.wording import reworded
from sitewalk.safetext import printable, redact

_ALL: tuple[type[Tool], ...] = (
    crawling.CrawlSite,
    fetching.FetchPage,
    fetching.ReadPage,
    scraping.Scrape,
    api.FetchApi,
    crawling.ParseSitemap,
    linking.CheckLinks,
    auditing.Audit,
    comparing.Diff,
    searching.SummarizeManifest,
    searching.SearchManifest,
    searching.SearchPages,
    analyzing.AnalyzeLinks,
    analyzing.AnalyzeMeta,
    analyzing.AnalyzeHeadings,
    analyzing.AnalyzeImages,
    analyzing.AnalyzeSchema,
    comparing.CompareManifests,
    comparing.FindOrphans,
    extracting.ExtractPage,
    extracting.ExtractSeo,
    extracting.ExtractLinks,
    extracting.BatchExtract,
)
TOOLS = {tool.name(): tool for tool in _ALL}


_ORPHAN_GRACE = 30


class ToolCall(msgspec.Struct):
    policy: Policy
    tool: str
    arguments: Json
    seconds: float


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the server decides
    inbox, outbox = _take_pipes()
    jobs: SimpleQueue[bytes | None] = SimpleQueue()
    ended = threading.Event()

    def listen() -> None:
        for line in inbox:
            jobs.put(line)
        ended.set()
        jobs.put(None)

    def send(**message: Any) -> None:
        with suppress(OSError):  # the server is gone, and the input is about to end
            if not ended.is_set():
                outbox.write(msgspec.json.encode(message) + b"\n")
                outbox.flush()

    threading.Thread(target=listen, name="inbox", daemon=True).start()
    while line := jobs.get():
        job = msgspec.json.decode(line, type=ToolCall)
        # This timer needs no interpreter, so a stuck worker ends even if its server was killed.
        faulthandler.dump_traceback_later(job.seconds + _ORPHAN_GRACE, exit=True)
        call = Call(job.policy, lambda *figures: send(progress=figures), ended)
        send(**_answer(job, call))
        faulthandler.cancel_dump_traceback_later()


def _take_pipes() -> tuple[BinaryIO, BinaryIO]:
    """Take stdin and stdout for the protocol, and send all later printing to stderr."""
    inbox = os.fdopen(os.dup(0), "rb")
    outbox = os.fdopen(os.dup(1), "wb")
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return inbox, outbox


@privacy.tracking()
def _answer(job: ToolCall, call: Call) -> Json:
    try:
        tool = TOOLS[job.tool].parse(job.arguments)
        return {"result": fitted(tool.run(call), tool.budget)}
    except (SitewalkError, OSError) as error:
        message = call.folder.hide(reworded(str(error)))
        return {"error": printable(redact(message))[:2000]}
    except Exception as error:
        traceback.print_exc()
        return {"error": f"{job.tool} failed with {type(error).__name__}: see the server's log"}
