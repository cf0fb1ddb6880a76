"""The worker process that scrapes and maps."""

from __future__ import annotations

import gc
import logging
import os
import threading
import time
import traceback
from functools import cache

import msgspec
from msgspec import Raw, Struct

from sitewalk.errors import SitewalkError, UsageError
from sitewalk.logs import log
from sitewalk.run.worker import Line
from sitewalk.web.api.errors import ApiError, Problem, worded
from sitewalk.web.api.mapping import map_site
from sitewalk.web.api.params import MapRequest, ScrapeRequest
from sitewalk.web.api.scraping import Setting, scrape


class Call(Struct):
    """One of the two requests."""

    setting: Setting
    scrape: ScrapeRequest | None = None
    map: MapRequest | None = None


class Reply(Struct, omit_defaults=True):
    result: Raw = Raw()
    problem: Problem | None = None


def main() -> None:
    log.addHandler(logging.NullHandler())  # what goes wrong with a page is told to its caller
    line = Line()
    threading.Thread(target=_leave_with_server, args=(line,), name="leave", daemon=True).start()
    line.serve(Call, _reply_and_collect)


def _reply_and_collect(call: Call) -> Reply:
    """A crawl is full of cycles, which would keep its page in memory for many calls."""
    reply = _reply(call)
    gc.collect()
    _freeze_once()
    return reply


@cache
def _freeze_once() -> None:
    """Spare later collections the modules, which the first call has imported."""
    gc.freeze()


def _leave_with_server(line: Line) -> None:
    """A call has nothing to save, so it is not waited for. An idle worker has left by then."""
    line.ended.wait()
    time.sleep(1)
    os._exit(0)


def _reply(call: Call) -> Reply:
    try:
        if call.scrape:
            return Reply(scrape(call.scrape, call.setting))
        assert call.map
        return Reply(Raw(msgspec.json.encode(map_site(call.map, call.setting))))
    except ApiError as error:
        return Reply(problem=error.problem)
    except UsageError as error:
        return Reply(problem=Problem(400, "BAD_REQUEST", worded(str(error))))
    except (SitewalkError, OSError) as error:
        return Reply(problem=Problem(500, "SCRAPE_FAILED", worded(str(error))))
    except Exception as error:
        traceback.print_exc()
        reason = f"it failed with {type(error).__name__}: see the server's log"
        return Reply(problem=Problem(500, "SCRAPE_FAILED", reason))
