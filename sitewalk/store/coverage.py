"""What a stored crawl did not see. Every verdict about a crawl asks here.

A skip reason or an error that this file does not name is a gap. A report names the gaps that it
can do without, and never those that it minds, so a new feature cannot make a false success.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from sitewalk.answers import Answer, answer_to, classify
from sitewalk.errors import UNREAD_REASONS
from sitewalk.extract.login import names_a_login
from sitewalk.gaps import BOUNDARY_REASONS, SKIP_OPTIONS, SKIP_REASONS, Gap
from sitewalk.safetext import and_more, counted, with_detail
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.standards.robots import Robots
from sitewalk.store.notes import GAPS, HAS_RENDERED, NOTICES, SITEMAP_TRUST
from sitewalk.store.rows import marks
from sitewalk.tasks import SEEDS, Record

if TYPE_CHECKING:
    from sitewalk.store.reader import Store

UNFINISHED = "unfinished"
"""The crawl ended before its queue did, or has not ended."""
HOST_GIVEN_UP = "host_given_up"
IMPORTED = "imported"
"""Another crawler fetched some URLs, and the store has no pages for them."""
ROBOTS_CLOSED = "robots_closed"
SEED_DEAD_END = "seed_dead_end"
"""A seed led nowhere, for want of the gap's `option`."""
HIDDEN_CONTENT = "hidden_content"
"""The gap's `option` would have shown more."""
UNANSWERED = "unanswered"
"""Pages whose answers say nothing of what they hold, such as a 503, a 403 or a timeout."""
SHELLS = "shells"
"""Pages that are empty without JavaScript. A report may pass without a few."""
TOO_MANY_SHELLS = "too_many_shells"
"""In its place, if they are a seed or a large share of the pages."""
SENT_TO_LOGIN = "sent_to_login"
"""Pages that redirected to a login, though the crawl had credentials."""
PARTLY_READ = "partly_read"
UNREAD_DOCUMENTS = "unread_documents"
RENDERED_IN_DOUBT = "rendered_in_doubt"
"""Pages that a visitor sees as they were read, though a request kept failing or never ended."""
OUTDATED = "outdated"
"""An earlier version read some pages, and noted less of them."""
BY_LASTMOD = "by_lastmod"
"""Pages that were taken from an earlier crawl on a sitemap's word, with no request."""

PAGE_GAPS = (
    UNANSWERED,
    SHELLS,
    PARTLY_READ,
    UNREAD_DOCUMENTS,
    RENDERED_IN_DOUBT,
    HIDDEN_CONTENT,
    OUTDATED,
    BY_LASTMOD,
)
"""The crawl has these pages, and did not learn all that they hold."""
ENDLESS_GAPS = ("trap", "trap_depth", "url_length", "repeated_segments")
"""The crawl left these URLs out, since the site seemed to make them up without end."""

_LIMITS = ("depth", "single_depth", "domain_limit", "max_pages", "max_time", *ENDLESS_GAPS)
"""The skip reasons and endings that are limits. See `Gap.is_limit`."""
_MAX_EXAMPLES = 3
_TYPES_WITH_LINKS = (None, *HTML_TYPES, "text/markdown")
_ENDINGS = {
    None: "is still running, or was killed",
    "max_pages": "stopped at --max-pages",
    "max_time": "stopped at --max-time",
    "interrupted": "was interrupted",
    "host_given_up": "gave up on a host",
}


def is_telling(answer: Answer) -> bool:
    """Return whether an answer shows what is at a URL. A redirect that fails may hide a page."""
    return answer.describes_url and answer is not Answer.BROKEN_REDIRECT


def is_sent_to_login(url: str, redirect_to: str | None) -> bool:
    """Return whether a URL redirects to a login, which hides its page and does not replace it."""
    return redirect_to is not None and names_a_login(redirect_to) and not names_a_login(url)


def was_seen(record: Record) -> bool:
    """Return whether a record, read with its `data`, says all that is at its URL."""
    if not is_telling(classify(record)):
        return False
    if not record.ok:
        return True
    return not record.truncated and record.unread_reason() in (None, "partly_scanned")


class Coverage:
    """The gaps of one crawl. They are worked out once, when they are first asked for.

    Besides the codes above, a gap's code is a skip reason, or one that the run itself gave.
    """

    def __init__(self, store: Store, matters: Callable[[str], object] = bool) -> None:
        self._store = store
        self._matters = matters
        self._stats = store.stats

    def within(self, matters: Callable[[str], object]) -> Coverage:
        """Return the coverage of only the URLs that matter to a report, such as one site's."""
        return Coverage(self._store, matters)

    @cached_property
    def gaps(self) -> list[Gap]:
        """Every gap, the likeliest cause of the others first."""
        return [
            *self._problems(),
            *filter(None, [self.ending]),
            *self._imported(),
            *self._closed_by_robots(),
            *self._notices(),
            *self._skipped(),
            *self._failed(),
            *self._sent_to_login(),
            *self._unread_documents(),
            *self._rendered_in_doubt(),
            *self._outdated(),
            *self._by_lastmod(),
        ]

    @property
    def is_whole(self) -> bool:
        """Whether it read every page inside its bounds, so that what it lacks is not linked to."""
        return not self.gaps_except(OUTDATED)

    @property
    def failures(self) -> list[Gap]:
        """The gaps that keep a report from passing."""
        return [gap for gap in self.gaps if not gap.is_limit]

    @property
    def asked_for_everything(self) -> bool:
        """Whether it requested each real page that it found, though some may have failed."""
        return not self.gaps_except(*PAGE_GAPS, *ENDLESS_GAPS)

    @property
    def ending(self) -> Gap | None:
        """The gap of a crawl that left URLs in its queue. It needs no pass over the store."""
        reason = self._stats.stop_reason
        queued = self._stats.queued
        if reason == "done" and not queued:
            return None
        code = HOST_GIVEN_UP if reason == "host_given_up" else UNFINISHED
        how = _ENDINGS.get(reason, "was stopped")
        message = f"the crawl {how}, with {counted(queued, 'URL')} queued"
        return Gap(code, message, queued, option="resume", is_limit=reason in _LIMITS)

    @property
    def unanswered(self) -> Gap | None:
        """The gap of the pages that gave no telling answer. It reads only the failed pages."""
        return next((gap for gap in self._failed() if gap.code == UNANSWERED), None)

    @property
    def was_cut_short(self) -> bool:
        """Whether it was stopped, or still runs. One that gave up on a host ended by itself."""
        return self.ending is not None and self.ending.code == UNFINISHED

    def gaps_except(self, *codes: str) -> list[Gap]:
        """Return the gaps, less those that the caller can do without."""
        return [gap for gap in self.gaps if gap.code not in codes]

    def gap(self, code: str) -> Gap | None:
        return next((gap for gap in self.gaps if gap.code == code), None)

    def saw(self, url: str, kind: str = "page") -> bool:
        """Return whether the crawl knows what is at a URL, and at the end of its redirects."""
        chain = self._store.chain(url, ["data"], kind)
        if not chain.hops or any(is_sent_to_login(hop.url, hop.redirect_to) for hop in chain.hops):
            return False
        last = chain.hops[-1]
        if chain.end or chain.is_endless or last.error:
            return was_seen(last)
        # A redirect that leaves the crawl's scope says all that the crawl could learn.
        target = self._store.entry(self._store.fingerprint(chain.end_url, kind))
        return bool(target and target.skip and target.skip.reason == "scope")

    def has_missed(self, url: str) -> bool:
        """Return whether the crawl found a page inside its bounds, and never asked for it."""
        entry = self._store.entry(self._store.fingerprint(url))
        if entry is None:
            return False
        if entry.skip:
            return entry.skip.reason not in BOUNDARY_REASONS
        return entry.state == "queued"

    def _problems(self) -> list[Gap]:
        """Return what the run itself found wrong. An import has only `stats.problem`."""
        if gaps := self._store.get(GAPS):
            return gaps
        problem = self._stats.problem
        return [Gap("problem", problem)] if problem else []

    def _imported(self) -> Iterator[Gap]:
        sql = """SELECT u.id, u.url FROM urls u WHERE u.id > ? AND u.state = 'done'
            AND NOT EXISTS (SELECT 1 FROM pages p WHERE p.url_id = u.id) ORDER BY u.id"""
        urls = _Tally(url for _, url in self._store.scan(sql))
        if urls.count:
            handled = f"{counted(urls.count, 'URL')} that another crawler handled"
            yield urls.gap(IMPORTED, f"the store has no links for {handled}")

    def _closed_by_robots(self) -> Iterator[Gap]:
        """One closed folder is ordinary. A closed site looks whole, since seeds are exempt."""
        if not self._stats.by_skip_reason.get("robots"):
            return
        seeds = marks(len(SEEDS))
        on_seed_host = f"u.host IN (SELECT host FROM urls WHERE via IN ({seeds}))"
        sql = f"""SELECT 1 FROM pages p JOIN urls u ON u.id = p.url_id
            WHERE p.kind = 'page' AND p.status BETWEEN 200 AND 299
            AND p.content_type IN ({marks(len(HTML_TYPES))})
            AND u.via NOT IN ({seeds}) AND {on_seed_host} LIMIT 1"""
        if self._store.db.rows(sql, [*HTML_TYPES, *SEEDS, *SEEDS]):
            return

        sql = f"""SELECT u.id, u.url, u.detail FROM urls u WHERE u.id > ? AND u.state = 'skipped'
            AND u.reason = 'robots' AND u.kind IN ('page', 'sitemap') AND {on_seed_host}
            ORDER BY u.id"""
        rules = {url: rule for _, url, rule in self._store.scan(sql, SEEDS) if self._matters(url)}
        if rule := self._rule_against_a_seed(set(filter(None, rules.values()))):
            message = f"robots.txt ({rule}) kept the crawl from every page but its seeds"
            yield _Tally(rules).gap(ROBOTS_CLOSED, message, "ignore_robots")

    def _rule_against_a_seed(self, rules: set[str]) -> str | None:
        """Return one of some robots.txt lines that would have disallowed a seed too."""
        robots = Robots("\n".join(["User-agent: *", *sorted(rules)]))
        sql = f"SELECT id, url FROM urls WHERE id > ? AND via IN ({marks(len(SEEDS))}) ORDER BY id"
        for _, url in self._store.scan(sql, SEEDS):
            if rule := robots.blocking_rule(url):
                return rule
        return None

    def _notices(self) -> Iterator[Gap]:
        for option, notice in self._store.all(NOTICES).items():
            if option == "login" and notice.stopped_a_seed and self._stats.problem:
                continue  # the run's own gap says it
            code = SEED_DEAD_END if notice.stopped_a_seed else HIDDEN_CONTENT
            is_limit = code == HIDDEN_CONTENT and self._is_closed_to_it(option)
            yield Gap(code, notice.text, option=option, is_limit=is_limit)

    def _is_closed_to_it(self, option: str) -> bool:
        """Return whether it is a visitor that met a login, or a folder that needs a browser."""
        options = self._store.options
        if option == "login":
            return not options.has_credentials
        return bool(options.fetch.folders)

    def _skipped(self) -> Iterator[Gap]:
        sql = """SELECT id, url, kind FROM urls WHERE id > ? AND state = 'skipped' AND reason = ?
            ORDER BY id"""
        for reason, total in self._stats.by_skip_reason.items():
            if reason in BOUNDARY_REASONS:
                continue
            urls = _Tally()
            stored = 0
            for _, url, kind in self._store.scan(sql, [reason]):
                stored += 1
                if kind != "check" and self._matters(url):
                    urls.add(url)
            urls.count += max(0, total - stored)  # links past --max-links are only counted
            if urls.count:
                why = SKIP_REASONS.get(reason, reason)
                message = f"the crawl skipped {counted(urls.count, 'URL')} ({why})"
                gap = urls.gap(reason, message, SKIP_OPTIONS.get(reason))
                yield replace(gap, is_limit=reason in _LIMITS)

    def _failed(self) -> Iterator[Gap]:
        sql = """SELECT seq, url, kind, status, error_kind, error_message, content_type FROM pages
            WHERE seq > ? AND kind <> 'check'
            AND (status IS NULL OR status >= 300 OR error_kind IS NOT NULL OR truncated = 1)
            ORDER BY seq"""
        unanswered = _Tally()
        partial = _Tally()
        shells = _Tally()
        for _, url, kind, status, error, message, media in self._store.scan(sql):
            if not self._matters(url):
                continue
            has_links = kind == "sitemap" or media in _TYPES_WITH_LINKS
            answer = answer_to(status, error)
            if answer is Answer.SHELL:
                shells.add(url, message)
            elif has_links and answer_to(status) is Answer.CONTENT and not answer.is_refusal:
                partial.add(url, message or "cut off, or too large")
            elif not is_telling(answer):
                unanswered.add(url, message or f"HTTP {status}")
        if unanswered.count:
            yield unanswered.gap(UNANSWERED, f"could not read {unanswered}", "retry_failed")
        if shells.count and all(gap.code != TOO_MANY_SHELLS for gap in self._problems()):
            gap = shells.gap(SHELLS, f"could not read {shells}", "render_js")
            yield replace(gap, is_limit=True)
        if partial.count:
            yield partial.gap(PARTLY_READ, f"could not read all of {partial}")

    def _sent_to_login(self) -> Iterator[Gap]:
        if not self._store.options.has_credentials:
            return
        sql = """SELECT seq, url, redirect_to FROM pages
            WHERE seq > ? AND kind = 'page' AND redirect_to IS NOT NULL ORDER BY seq"""
        rows = self._store.scan(sql)
        urls = _Tally(
            url for _, url, to in rows if is_sent_to_login(url, to) and self._matters(url)
        )
        if urls.count:
            yield urls.gap(SENT_TO_LOGIN, f"the crawl was sent to a login from {urls}", "login")

    def _unread_documents(self) -> Iterator[Gap]:
        for reason, count in self._stats.by_unread_reason.items():
            why = UNREAD_REASONS.get(reason, reason)
            message = f"the links in {counted(count, 'document')} ({why}) were not read"
            examples = tuple(self._stats.first_unread[reason])
            is_limit = reason != "long_markdown"  # that is a page, like HTML that was cut off
            yield Gap(UNREAD_DOCUMENTS, message, count, examples, is_limit=is_limit)

    def _rendered_in_doubt(self) -> Iterator[Gap]:
        if not (self._store.get(HAS_RENDERED) or self._stats.cached):
            return
        sql = """SELECT p.seq, p.url, c.data FROM pages p JOIN contents c ON c.seq = p.seq
            WHERE p.seq > ? AND p.error_kind IS NULL AND (c.data LIKE ? OR c.data LIKE ?)
            ORDER BY p.seq"""
        urls = _Tally()
        for _, url, data in self._store.scan(sql, ['%"unanswered":%', '%"settled":false%']):
            render = msgspec.json.decode(data).get("render")
            if not (isinstance(render, dict) and self._matters(url)):
                continue
            if "unanswered" in render:
                urls.add(url, render["unanswered"])
            elif render.get("settled") is False:
                urls.add(url, "it was still making requests")
        if urls.count:
            gap = urls.gap(RENDERED_IN_DOUBT, f"content may be missing from {urls}")
            yield replace(gap, is_limit=True)

    def _by_lastmod(self) -> Iterator[Gap]:
        """Such a page keeps the time at which an earlier crawl fetched it."""
        if not self._store.all(SITEMAP_TRUST):
            return
        sql = "SELECT seq, url FROM pages WHERE seq > ? AND fetched_at < ? ORDER BY seq"
        rows = self._store.scan(sql, [self._store.settings.started_at])
        urls = _Tally(url for _, url in rows if self._matters(url))
        if urls.count:
            message = f"{counted(urls.count, 'page')} came from an earlier crawl, by their lastmod"
            yield replace(urls.gap(BY_LASTMOD, message, "trust_lastmod"), is_limit=True)

    def _outdated(self) -> Iterator[Gap]:
        """The `meta` extractor's result has had its `html` part only since format 2."""
        sql = """SELECT p.seq, p.url FROM pages p JOIN contents c ON c.seq = p.seq
            WHERE p.seq > ? AND c.data LIKE ? AND c.data NOT LIKE ? ORDER BY p.seq"""
        rows = self._store.scan(sql, ['%"canonical_count":%', '%"html":{%'])
        urls = _Tally(url for _, url in rows if self._matters(url))
        if urls.count:
            pages = counted(urls.count, "page")
            message = f"an earlier version read {pages} (crawl again, without --since)"
            yield replace(urls.gap(OUTDATED, message), is_limit=True)


class _Tally:
    """Counts the URLs of one gap, and keeps the first few."""

    def __init__(self, urls: Iterable[str] = ()) -> None:
        self.count = 0
        self._examples: list[str] = []
        self._first_cause: str | None = None
        for url in urls:
            self.add(url)

    def add(self, url: str, cause: str | None = None) -> None:
        if not self.count:
            self._first_cause = cause
        if self.count < _MAX_EXAMPLES:
            self._examples.append(url)
        self.count += 1

    def gap(self, code: str, message: str, option: str | None = None) -> Gap:
        return Gap(code, message, self.count, tuple(self._examples), option)

    def __str__(self) -> str:
        return and_more(with_detail(self._examples[0], self._first_cause), self.count - 1)
