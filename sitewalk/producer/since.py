"""`--since`: ask only for what changed since an earlier crawl, and take the rest from its store."""

from __future__ import annotations

from msgspec.structs import replace

from sitewalk.captures import conditions_for, renewed
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.messages import Outcome
from sitewalk.consumer.outlinks import Outlinks
from sitewalk.extract.links import followed_urls
from sitewalk.extract.media import reader_of
from sitewalk.frontier.candidates import Candidates
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.store import Store
from sitewalk.store.notes import NOTICES
from sitewalk.tasks import KINDS, SEEDS, Task, to_json

_READ_WITH_THE_BODY = ("x-robots-tag", "link")
"""Headers that the extractors combine with the markup, which the earlier store may not have."""
_COLUMNS = {"assets": ("assets", "anchors"), "html": ("html", "charset", "markdown"), "edges": ()}


class Since:
    """Makes requests conditional, and turns a 304 into the page that the earlier store has."""

    def __init__(self, earlier: Store, config: ConsumerConfig, candidates: Candidates) -> None:
        self._earlier = earlier
        self._config = config
        self._outlinks = Outlinks(config, candidates)
        needed = {*config.contents, "links", "headers"} - {"edges"}
        needed |= {"assets"} if config.check_assets else set()
        needed |= {"data:meta"} if config.obey_nofollow else set()
        self._columns = {"data"}.union(*(_COLUMNS.get(part, (part,)) for part in needed))
        self._obstacle = _obstacle(earlier, config, needed)
        self._outdated: set[int] = set()
        notices = earlier.all(NOTICES).items()
        self._rereads_seeds = any(name != "login" or said.stopped_a_seed for name, said in notices)
        """Only its body shows that a seed still needs a browser or a login."""
        if self._obstacle:
            log.warning("%s %s, so every page is fetched in full", earlier.name, self._obstacle)

    def conditions(self, task: Task) -> dict[str, str]:
        if (
            self._obstacle
            or not KINDS[task.kind].is_page
            or task.extras
            or task.id in self._outdated
            or (self._rereads_seeds and task.via in SEEDS)
        ):
            return {}
        old = self._earlier.record(task.url, ["headers"])
        # A seed that was a sitemap has no links to reuse: what it lists would be lost.
        if old is None or not old.ok or old.truncated or old.kind != "page":
            return {}
        if old.title is None and reader_of(old.content_type, old.url):  # it was not read then
            return {}
        return conditions_for(Headers(old.header_pairs()))

    def needs_body(self, task: Task, outcome: Outcome) -> bool:
        """Whether a 304 changes what was extracted, so that the page must be fetched in full."""
        if outcome.record.status != 304 or not self.conditions(task):
            return False
        old, new = (
            self._earlier.record(task.url, ["headers"]),
            Headers(outcome.record.header_pairs()),
        )
        was = Headers(old.header_pairs() if old else ())
        if all(new.get_all(name) in ([], was.get_all(name)) for name in _READ_WITH_THE_BODY):
            return False
        self._outdated.add(task.id)
        return True

    def fill(self, task: Task, outcome: Outcome) -> None:
        """Turn a 304 into the page that it stands for, links included."""
        old = self._earlier.record(task.url, self._columns) if self.conditions(task) else None
        if old is None:
            return
        config, fresh = self._config, outcome.record
        log.debug("not modified: %s", task.url)
        links, details = old.link_list(), old.details()
        nofollow = details.get("meta", {}).get("robots", {}).get("nofollow", False)

        kept = (*config.extractors, "outline", "unread")
        data = {name: details[name] for name in kept if name in details}
        outcome.record = replace(
            old,
            url=fresh.url,
            fetched_at=fresh.fetched_at,
            elapsed_ms=fresh.elapsed_ms,
            data=to_json(data) if data else None,
            headers=to_json(
                renewed(Headers(old.header_pairs()), Headers(fresh.header_pairs())).pairs
            ),
            duplicate_of=None,
        )
        urls = (link.url for link in links)
        outcome.found = self._outlinks.of_links(
            outcome, urls, lambda: followed_urls(links, nofollow)
        )
        outcome.found += self._outlinks.of_assets(task.url, old.asset_list())


def _obstacle(earlier: Store, config: ConsumerConfig, needed: set[str]) -> str | None:
    """Why the earlier crawl's pages cannot stand for this one's."""
    from sitewalk.extract.select import Selection  # it brings the HTML parser with it

    if config.cache and not config.offline:
        return "had no --archive, from which --cache could be filled"
    if missing := needed - earlier.contents:
        return "has no " + ", ".join(sorted(part.removeprefix("data:") for part in missing))
    if needed & {"markdown", "data:content"} and earlier.content_by != config.content_by:
        return f"was made with --content {earlier.content_by}"
    if "data:seo" in needed and earlier.format_1_fingerprints != config.format_1_fingerprints:
        return "has its near-duplicate fingerprints in another format"
    if "max_links" in earlier.stats.by_skip_reason:
        return "lacks the links past its --max-links"
    selected = {
        name.removesuffix("[]"): Selection.parse(name, css)
        for name, css in earlier.settings.values.get("select", {}).items()
    }
    for name, extractor in config.extractors.items():
        if (name in selected or isinstance(extractor, Selection)) and extractor != selected.get(
            name
        ):
            return f"has another --select for {name}"
    return None
