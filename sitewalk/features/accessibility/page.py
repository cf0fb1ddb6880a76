"""In a consumer: having a browser run axe-core on a page, and reading what it found."""

from __future__ import annotations

from functools import cache
from importlib.resources import files

import msgspec

from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.store.notes import Barrier


class Barriers(msgspec.Struct):
    found: list[Barrier]


BARRIERS = Attachment("barriers", Barriers)


class RunAxe(PageHook):
    """Gives each inspection its script, and takes the result."""

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        if job.kind == "inspection":
            request.inspection = _script()
        proceed(request, done)

    def read(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        if job.kind != "inspection":
            return False
        found = response.data.get("render", {}).get("inspection")
        if found is not None:
            BARRIERS.put(outcome, Barriers(msgspec.convert(found, list[Barrier])))
        return True


@cache
def _script() -> str:
    axe = files("axe_playwright_python").joinpath("axe.min.js").read_text(encoding="utf-8")
    run = files(__package__).joinpath("axe.js").read_text(encoding="utf-8")
    return f"{axe};\n({run})()"
