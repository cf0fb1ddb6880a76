"""Verifying a migration: request each old URL, and judge where it leads and how."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import msgspec
from msgspec import Struct

from sitewalk.answers import PERMANENT_REDIRECTS
from sitewalk.config.crawling import QUICK_RETRIES
from sitewalk.config.options import flag_of, options_of, parse_options
from sitewalk.errors import UsageError
from sitewalk.gaps import SKIP_REASONS
from sitewalk.inputs.redirect_maps import Move, moves_of, read_map
from sitewalk.records import Request
from sitewalk.reports.facts import NOINDEX, PARTS, REFRESH, Facts, facts_of
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import CrawlSpec, Seed
from sitewalk.safetext import hide_tokens
from sitewalk.scratch import scratch_folder
from sitewalk.standards.urls import (
    UrlRules,
    fingerprint,
    is_twin,
    origin_of,
    resolve_url,
    target_of,
)
from sitewalk.store import Store
from sitewalk.store.rows import Entry

COLUMNS = (
    *("url", "expected", "final_url", "final_status", "hops", "permanent", "indexable", "verdict"),
)
OK = "ok"
UNCHECKED = "unchecked"
VERDICTS = {
    "loop": "the redirects never end",
    "error": "it ends in an error",
    "home_page": "it lands on the home page",
    "wrong_target": "it lands on another URL than the one expected",
    "blocked": "robots.txt disallows the target",
    "noindex": "the target says noindex",
    "not_indexable": "the target names another canonical, or has a meta refresh",
    "temporary": "a redirect is not a 301 or 308",
    "chain": "it takes more than one redirect",
    UNCHECKED: "it was not followed to its end",
    OK: "",
}
"""The worst first. A URL gets the first that applies."""
OPTIONS = options_of("sitemap")
"""Those of a command that requests given URLs, and follows no link."""

_NO_URL = "re:(?!)"
"""As --include, it keeps out all but the seeds and their hops: what a sitemap lists, too."""
_FIXED = {
    "scope": "all",
    "include": (_NO_URL,),
    "keep_params": True,
    "extractors": {"meta": "meta"},
}
_RULES = UrlRules(hides_tokens=True)
"""A redirect may carry a tracking parameter on to the right page."""
_AS_TYPED = UrlRules(keep_params=True)
"""It takes out only a password."""
_HOME = re.compile(r"/(?:(?:index|default)\.\w+)?")


class Redirect(Struct, frozen=True, kw_only=True):
    """What became of one old URL."""

    url: str
    expected: str | None
    final_url: str | None = None
    final_status: int | None = None
    hops: int = 0
    permanent: bool | None = None
    """Whether every hop is a 301 or 308. None where there was no redirect."""
    indexable: bool | None = None
    verdict: str
    detail: str = ""
    """Each status and URL on the way, and what went wrong."""

    def cells(self) -> list[Any]:
        return [getattr(self, name) for name in COLUMNS]


class RedirectReport(Struct, frozen=True):
    """A row for each row of the map, in its order."""

    rows: list[Redirect]

    @property
    def faults(self) -> list[Redirect]:
        return [row for row in self.rows if row.verdict not in (OK, UNCHECKED)]

    @property
    def passed(self) -> bool:
        return all(row.verdict == OK for row in self.rows)

    @property
    def counts(self) -> dict[str, int]:
        """By verdict, the worst first."""
        found = Counter(row.verdict for row in self.rows)
        return {name: found[name] for name in VERDICTS if name in found}

    def to_dict(self) -> dict[str, Any]:
        return {"passed": self.passed, "counts": self.counts, **msgspec.to_builtins(self)}


def redirects(
    map: str | os.PathLike[str] | Mapping[str, str | None] | Iterable[str | tuple[str, str | None]],
    /,
    *,
    old_site: str | None = None,
    new_site: str | None = None,
    **options: Any,
) -> RedirectReport:
    """Verify a migration, given a table's file, or old URLs with where each should lead.

    Old paths are on `old_site`, and expected ones on `new_site`. The other keywords are those of
    `crawl` that say how to make a request.
    """
    given = parse_options(options)
    if name := min(given.keys() - OPTIONS, default=None):
        raise UsageError(f"{flag_of(name)} does not apply to redirects")
    if isinstance(map, str | os.PathLike):
        return verify(read_map(os.fspath(map), old_site, new_site), given)
    return verify(moves_of(map, old_site, new_site), given)


def verify(
    moves: Sequence[Move], given: Mapping[str, Any], run: Callable[[Crawl], object] = Crawl.run
) -> RedirectReport:
    """`given` holds parsed options. `run` runs the crawl, and may watch or stop it."""
    # With a key of its own, no URL is folded into another spelling, and no chain joins another.
    keys = {url: f"row {at}" for at, url in enumerate(dict.fromkeys(move.old for move in moves))}
    seeds = [Seed(url, "seed", Request(url, key=key)) for url, key in keys.items()]
    with scratch_folder() as folder:
        values = {**given, **_FIXED, "store": os.path.join(folder, "redirects.db")}
        crawl = Crawl(CrawlSpec(seeds, values, QUICK_RETRIES))
        run(crawl)
        with crawl.store as store:
            hops = _Hops(store)
            return RedirectReport([_judged(move, *hops.of(keys[move.old])) for move in moves])


class _Hops:
    """Reads each old URL's chain back from the store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        keyed = (x for x in store.entries() if x.task.extras and x.task.extras.own_key)
        self._next = {entry.task.parent_id: entry for entry in keyed}

    def of(self, key: str) -> tuple[list[Facts], Entry | None]:
        """The answers, and the entry of the URL that was to come next and was not fetched."""
        store = self._store
        hops = list[Facts]()
        entry = store.entry(fingerprint(f"key {key}"))
        while entry and (record := store.record_of(entry.task, PARTS)):
            hops.append(facts_of(record, _RULES))
            if record.error or not record.redirect_to:
                return hops, None
            entry = self._next.get(entry.task.id)
        return hops, entry


def _judged(move: Move, answers: list[Facts], unfetched: Entry | None) -> Redirect:
    url = hide_tokens(_AS_TYPED.clean(move.old))
    if not answers:
        detail = _why_unfetched(unfetched) if unfetched else ""
        return Redirect(url=url, expected=_expected(move, None), verdict=UNCHECKED, detail=detail)

    hops = [each for each in answers if each.redirect_to]
    last = answers[-1]
    final = last.redirect_to or last.url
    expected = _expected(move, final)
    verdict = _verdict(url, expected, answers, unfetched)
    details = list(_steps(hops, last))
    if unfetched:
        details.append(_why_unfetched(unfetched))
    if expected and verdict in ("home_page", "wrong_target"):
        details.append(f"expected {expected}")
    if verdict == "not_indexable":
        details.append(f"{last.reason}: {_named_by(last)}")
    return Redirect(
        url=url,
        expected=expected,
        final_url=final,
        final_status=None if last.redirect_to else last.status,
        hops=len(hops),
        permanent=all(hop.status in PERMANENT_REDIRECTS for hop in hops) if hops else None,
        indexable=None if unfetched else last.indexable,
        verdict=verdict,
        detail=", ".join(details),
    )


def _steps(hops: list[Facts], last: Facts) -> Iterator[str]:
    """Describe each redirect, and the last answer unless it is the 2xx that they lead to."""
    for hop in hops:
        yield f"{hop.status} to {hop.redirect_to}"
    is_good_landing = bool(hops) and last.ok
    if last.status and not last.redirect_to and not is_good_landing:
        yield f"HTTP {last.status}"
    if last.truncated and last.is_html:
        yield "the page was cut short"
    if last.error and (last.status is None or last.status < 400):
        yield last.error.message


def _why_unfetched(entry: Entry) -> str:
    if entry.skip is None:
        return "the run stopped first"
    return SKIP_REASONS.get(entry.skip.reason, entry.skip.reason)


def _named_by(page: Facts) -> str | None:
    return page.html.refresh_to if page.html and page.reason == REFRESH else page.canonical


def _expected(move: Move, final: str | None) -> str | None:
    """A path is on the old URL's site, give or take https and `www.`."""
    if move.expected is None:
        return None
    site = final if final and is_twin(move.old, final) else move.old
    expected = resolve_url(origin_of(site), move.expected) or move.expected
    return hide_tokens(_AS_TYPED.clean(expected))


def _verdict(url: str, expected: str | None, answers: list[Facts], unfetched: Entry | None) -> str:
    last = answers[-1]
    if last.error and last.error.kind in ("redirect_loop", "too_many_redirects"):
        return "loop"
    if last.error or not (last.ok or last.redirect_to):
        return "error"
    if last.redirect_to:
        is_blocked = unfetched and unfetched.skip and unfetched.skip.reason == "robots"
        return "blocked" if is_blocked else UNCHECKED
    if expected is None or _key(expected) != _key(last.url):
        if _is_home(last.url) and not _is_home(url):
            return "home_page"
        if expected:
            return "wrong_target"
    if not last.indexable:
        return "noindex" if last.reason == NOINDEX else "not_indexable"
    if last.truncated and last.is_html:  # the rest may say noindex
        return UNCHECKED
    if any(hop.status not in PERMANENT_REDIRECTS for hop in answers[:-1]):
        return "temporary"
    return "chain" if len(answers) > 2 else OK


def _key(url: str) -> str:
    """nginx can write a `$` in a target only as `%24`."""
    return _RULES.key(url).replace("%24", "$")


def _is_home(url: str) -> bool:
    return _HOME.fullmatch(target_of(_RULES.clean(url))) is not None
