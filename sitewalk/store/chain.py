"""Where a redirect ends."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

MAX_HOPS = 100
"""The most that --max-redirects allows, so any chain that a crawl followed is followed here."""


class Redirecting(Protocol):
    """An answer that may lead on to another URL."""

    @property
    def redirect_to(self) -> str | None: ...


T = TypeVar("T", bound=Redirecting)


@dataclass(frozen=True)
class Chain(Generic[T]):
    """The answers on the way from one URL to where its redirects end."""

    hops: list[T]
    """The URL's own answer comes first. It is empty if the URL was never fetched."""
    end_url: str
    """The last URL that was named, whether it was fetched or not."""
    is_endless: bool = False
    """It loops, or is longer than any crawl would follow."""

    @property
    def end(self) -> T | None:
        """The answer that is no redirect. None if the chain is endless or was not followed."""
        if self.hops and not self.hops[-1].redirect_to:
            return self.hops[-1]
        return None


def follow_redirects(url: str, look_up: Callable[[str], T | None]) -> Chain[T]:
    """Follow a URL's redirects through the answers that `look_up` knows."""
    hops: list[T] = []
    while (hop := look_up(url)) is not None:
        if hop in hops or len(hops) > MAX_HOPS:
            return Chain(hops, url, is_endless=True)
        hops.append(hop)
        if not hop.redirect_to:
            break
        url = hop.redirect_to
    return Chain(hops, url)
