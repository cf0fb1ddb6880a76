"""The hooks through which a feature takes part in a consumer's work, in the order that they run."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sitewalk.consumer.messages import Job, Outcome
    from sitewalk.extract.document import Document
    from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start


class PageHook:
    """The consumer's half of a feature. It is pickled, and each method is optional.

    What it finds goes to the producer's half as an `Attachment` of the outcome.
    """

    pulse: float | None = None
    """The longest time between two calls of `is_busy`, if they matter."""

    def open(self, config: Any) -> None:
        """Runs once in each consumer, with its `ConsumerConfig`."""

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        """Answer the job or `proceed` with it, without blocking. Later hooks wrap earlier ones."""
        proceed(request, done)

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        """Look at any response. Return True to leave it unread, and unseen by later hooks."""
        return False

    def read(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        """Read a 2xx body in place of the engine, and return True, or leave it."""
        return False

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        """Look at a parsed page, before its extractors and its handler do."""

    def is_busy(self) -> bool:
        """Return True while work goes on that has no outcome yet, so that it is no hang."""
        return False

    def close(self) -> None:
        """Runs when the consumer ends."""


def overriding(hooks: Iterable[PageHook], name: str) -> list[PageHook]:
    """Return the hooks that have a method of their own by this name."""
    return [hook for hook in hooks if getattr(type(hook), name) is not getattr(PageHook, name)]
