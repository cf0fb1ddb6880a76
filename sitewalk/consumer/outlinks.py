"""What a page leads to, whether it was just parsed or stands in an earlier store."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.messages import Outcome
from sitewalk.extract.assets import is_loaded
from sitewalk.frontier.candidates import Candidates
from sitewalk.records import Link
from sitewalk.tasks import Found


class Outlinks:
    """Turns a page's links and assets into the URLs to offer, and the edges to keep."""

    def __init__(self, config: ConsumerConfig, candidates: Candidates) -> None:
        self._config = config
        self._candidates = candidates

    def urls_of(self, links: Iterable[Link]) -> list[str]:
        return [link.url for link in links if not (link.marked and self._config.skip_marked)]

    def of_links(
        self, outcome: Outcome, urls: Iterable[str], followed: Callable[[], Container[str]]
    ) -> list[Found]:
        """Also fills in the outcome's edges, and how many links came past --max-links."""
        config = self._config
        distinct = list(dict.fromkeys(urls))
        outcome.links_cut = max(0, len(distinct) - config.max_links)
        del distinct[config.max_links :]
        founds = self._candidates.links(distinct, followed() if config.obey_nofollow else None)
        if "edges" in config.parts:
            outcome.record.targets = list({found.fingerprint for found in founds})
        return founds

    def of_assets(self, holder: str, assets: Sequence[Link], nesting: int = 1) -> list[Found]:
        if not self._config.check_assets:
            return []
        if self._config.skip_marked:
            assets = [each for each in assets if not each.marked]
        if self._config.only_loaded:
            assets = list(filter(is_loaded, assets))
        return self._candidates.assets(holder, assets, nesting)
