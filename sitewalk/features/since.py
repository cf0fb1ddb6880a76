"""`--since`: ask only for what changed since an earlier crawl, and take the rest from its store."""

from __future__ import annotations

import json
from collections.abc import Collection

from msgspec.structs import replace

from sitewalk.captures import conditions_for, renewed
from sitewalk.consumer.messages import Job, Outcome
from sitewalk.consumer.outlinks import Outlinks
from sitewalk.extract.links import followed_urls
from sitewalk.extract.media import reader_of
from sitewalk.features.cache.variants import (
    UNKNOWN_ACCOUNT,
    accounts_in,
    may_differ,
    words_of_crawl,
    words_of_options,
)
from sitewalk.headers import Headers
from sitewalk.logs import log
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.hooks import Retry, Verdict
from sitewalk.safetext import PLACEHOLDER
from sitewalk.store import Store
from sitewalk.store.notes import NOTICES, VARIANT
from sitewalk.tasks import SLOTS, Record, Task, to_json

_READ_WITH_THE_BODY = ("x-robots-tag", "link")
"""Headers that the extractors combine with the markup, which the earlier store may not have."""
_COLUMNS = {"assets": ("assets", "anchors"), "html": ("html", "charset", "markdown"), "edges": ()}


class Since(Feature):
    """Makes requests conditional, and turns a 304 into the page that the earlier store has."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        assert core.setup.earlier
        earlier = self.earlier = core.setup.earlier
        config = self._config = core.setup.config
        self._outlinks = Outlinks(config, core.candidates)
        needed = {*config.contents, "links", "headers"} - {"edges"}
        if config.check_assets:
            needed.add("assets")
        if config.obey_nofollow:
            needed.add("data:meta")
        self._columns = {"data"}.union(*(_COLUMNS.get(part, (part,)) for part in needed))
        self._earlier_hid_tokens = earlier.options.login.hides_tokens
        self._outdated: set[int] = set()
        self.needs_validators = True
        notices = earlier.all(NOTICES).items()
        self._rereads_seeds = any(name != "login" or each.stopped_a_seed for name, each in notices)
        """Only its body shows that a seed still needs a browser or a login."""
        ours = set(words_of_crawl(core))
        theirs = _words_of(earlier)
        self.is_same_request = ours == theirs
        self._obstacle = _obstacle(core, earlier, needed)
        if accounts_in(ours) != accounts_in(theirs) or UNKNOWN_ACCOUNT in ours:
            self._obstacle = "may have been made with other credentials or headers"
        if self._obstacle:
            log.warning("%s %s, so every page is fetched in full", earlier.name, self._obstacle)

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        """An earlier archive has whole responses, which the cache feature revalidates."""
        earlier = core.setup.earlier
        if earlier is None or earlier.is_archive:
            return False
        return not core.options.store.trust_lastmod  # which extends this feature

    def prepare(self, task: Task, job: Job) -> None:
        job.headers.update(self._conditions(task))

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        """Fetch a page in full if the headers of its 304 change what was extracted."""
        if outcome.record.status != 304 or not (old := self.reusable(task, ["headers"])):
            return None
        before = Headers(old.header_pairs())
        now = Headers(outcome.record.header_pairs())
        if all(now.get_all(name) in ([], before.get_all(name)) for name in _READ_WITH_THE_BODY):
            return None
        self._outdated.add(task.id)
        return Retry()

    def amend(self, task: Task, outcome: Outcome) -> None:
        """Turn a 304 into the page that it stands for, links included."""
        fresh = outcome.record
        if fresh.status != 304 or not (old := self.reusable(task, self._columns)):
            return
        log.debug("not modified: %s", task.url)
        details = json.loads(old.data or "{}")
        kept = (*self._config.extractors, "outline", SLOTS, "unread")
        data = {name: details[name] for name in kept if name in details}
        headers = renewed(Headers(old.header_pairs()), Headers(fresh.header_pairs()))
        outcome.record = replace(
            old,
            url=fresh.url,
            fetched_at=fresh.fetched_at,
            elapsed_ms=fresh.elapsed_ms,
            data=to_json(data) if data else None,
            headers=to_json(headers.pairs),
            duplicate_of=None,
        )
        links = old.link_list()
        outcome.found = self._outlinks.of_links(
            outcome, (link.url for link in links), lambda: followed_urls(links, old.says_nofollow())
        )
        outcome.found += self._outlinks.of_assets(task.url, old.asset_list())

    def _conditions(self, task: Task) -> dict[str, str]:
        old = self.reusable(task, ["headers"])
        if old is None or self.has_hidden_links(task):
            return {}
        return conditions_for(Headers(old.header_pairs()))

    def has_hidden_links(self, task: Task) -> bool:
        """The earlier store lacks their tokens, so only the page itself can lead on."""
        if not self._earlier_hid_tokens:
            return False
        old = self.earlier.record(task.url, self._columns & {"links", "assets"})
        links = [*old.link_list(), *old.asset_list()] if old else []
        return any(PLACEHOLDER.search(link.url) for link in links)

    def reusable(self, task: Task, columns: Collection[str]) -> Record | None:
        """Return the earlier crawl's record, if a 304 would let it stand for this task's."""
        if self._obstacle or not task.is_page or task.extras or task.id in self._outdated:
            return None
        if self._rereads_seeds and task.is_seed:
            return None
        old = self.earlier.record(task.url, columns)
        # A seed that was a sitemap has no links to reuse: what it lists would be lost.
        if old is None or not old.ok or old.truncated or old.kind != "page":
            return None
        if old.title is None and reader_of(old.content_type, old.url):  # it was not read then
            return None
        headers = Headers(old.header_pairs())
        if may_differ(headers, is_same_request=self.is_same_request):
            return None
        if self.needs_validators and not conditions_for(headers):
            return None
        return old


def _words_of(earlier: Store) -> set[str]:
    """Return who made a crawl's requests. An imported crawl, for one, does not say."""
    words = earlier.get(VARIANT)
    if words is None:
        words = words_of_options(earlier.options)
        if earlier.options.has_credentials or "header" in earlier.settings.withheld:
            words.append(UNKNOWN_ACCOUNT)
    return set(words)


def _obstacle(core: Core, earlier: Store, needed: set[str]) -> str | None:
    """Return why the earlier crawl's pages cannot stand for this one's."""
    from sitewalk.extract.select import Selection  # it brings the HTML parser with it

    config = core.setup.config
    if core.setup.cache and not config.offline:
        return "had no --archive, from which --cache could be filled"
    if missing := needed - earlier.contents:
        return "has no " + ", ".join(sorted(part.removeprefix("data:") for part in missing))
    content_by = earlier.options.scrape.content
    if needed & {"markdown", "data:content"} and content_by != config.content_by:
        return f"was made with --content {content_by}"
    if "max_links" in earlier.stats.by_skip_reason:
        return "lacks the links past its --max-links"
    recipe = core.options.scrape.recipe_text
    if recipe is not None and recipe != earlier.options.scrape.recipe_text:
        return "was read with another recipe"
    selected = {
        name.removesuffix("[]"): Selection.parse(name, css)
        for name, css in earlier.options.scrape.select.items()
    }
    for name, extractor in config.extractors.items():
        is_selection = name in selected or isinstance(extractor, Selection)
        if is_selection and extractor != selected.get(name):
            return f"has another --select for {name}"
    return None
