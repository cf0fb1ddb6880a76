"""What changed between two crawls. Texts are read a page at a time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from os import PathLike
from sys import intern
from typing import Any

from msgspec.structs import replace

from sitewalk.answers import classify
from sitewalk.config.values import unknown
from sitewalk.errors import UsageError
from sitewalk.gaps import Gap
from sitewalk.reports.audit.checks.check import is_dead, outcome
from sitewalk.reports.audit.settings import AuditSettings, audit_settings
from sitewalk.reports.diff.changes import (
    FIELDS,
    PAGE_FIELDS,
    ChangeGroup,
    Diff,
    DiffPage,
    PageChange,
    PageMove,
    ResourceChange,
)
from sitewalk.reports.diff.crawls import Crawls
from sitewalk.reports.diff.findings import compare_audits
from sitewalk.reports.diff.groups import grouped, harm, worst_groups_first
from sitewalk.reports.diff.lines import Edit, as_lines, count_lines, edits_between
from sitewalk.reports.diff.moves import find_moves
from sitewalk.reports.diff.resources import compare_resources
from sitewalk.reports.diff.rows import compare_rows
from sitewalk.reports.diff.versions import UnseenPages, lost_only_hidden, was_unseen_shell
from sitewalk.reports.facts import PARTS, Facts, facts_of
from sitewalk.reports.site import SiteModel
from sitewalk.safetext import counted
from sitewalk.standards.patterns import Patterns
from sitewalk.store import Source, Store, opened
from sitewalk.store.absence import Absence
from sitewalk.store.coverage import OUTDATED, UNANSWERED
from sitewalk.store.lookups import page_answers

__all__ = [
    "FIELDS",
    "MAX_LINES",
    "ChangeGroup",
    "Diff",
    "DiffPage",
    "Edit",
    "PageChange",
    "PageMove",
    "ResourceChange",
    "diff",
]

MAX_LINES = 100
_GROUPED_LINES = 500
"""At least this many lines of each page are looked at for what other pages share."""
_READ_BY = {
    "meta": ("indexable", "canonical", "robots", "hreflang"),
    "seo": ("description", "h1"),
    "schema": ("schema_types",),
}
_ALL_FACTS = attrgetter(*sorted(set(Facts.__struct_fields__) - {"seq", "elapsed_ms"}))
_Pages = dict[bytes, Facts]
"""By fingerprint."""


def diff(
    old: Source,
    new: Source,
    *,
    max_lines: int | None = MAX_LINES,
    fields: str | Iterable[str] = (),
    ignore_text: str | Iterable[str] = (),
    config: str | PathLike[str] | None = None,
    plugins: object = None,
) -> Diff:
    """The pages added, removed, moved and changed, with up to `max_lines` lines for each.

    `fields` names what to compare; by default, everything. Lines of text that match a pattern in
    `ignore_text` are left out. `config` holds the audit's thresholds and severities, and
    `plugins` may add checks to it.
    """
    if max_lines is not None and max_lines < 0:
        raise UsageError(f"--max-lines takes a whole number from 0, not {max_lines}")
    wanted = _wanted(fields)
    ignored = Patterns(ignore_text)
    settings = audit_settings(config, plugins=plugins)
    with opened(old) as before, opened(new) as after:
        comparison = _Comparison(before, after, wanted=wanted, ignored=ignored)
        return comparison.run(max_lines, settings)


def _wanted(fields: str | Iterable[str]) -> set[str]:
    given = [fields] if isinstance(fields, str) else fields
    names = {name for each in given for name in each.replace(",", " ").split()}
    if name := min(names.difference(FIELDS), default=None):
        raise UsageError(f"{unknown('field', name, FIELDS)} (there are {', '.join(FIELDS)})")
    return names or set(FIELDS)


class _Comparison:
    """Pairs the pages of two crawls, and asks each crawl's model about them."""

    def __init__(self, old: Store, new: Store, *, wanted: set[str], ignored: Patterns) -> None:
        self._old = old
        self._new = new
        self._wanted = wanted
        self._ignored = ignored
        self._crawls = Crawls(old, new)
        self._origins = self._crawls.origins
        self._absence = Absence(
            old=old, new=new, in_new=self._crawls.in_new, in_old=self._crawls.in_old
        )
        self._textless = [store for store in (old, new) if "text" not in store.contents]
        self._uncompared = 0
        self._unhashed = 0
        self._read_by_one = 0
        self._unseen = UnseenPages(self._crawls).urls
        """The URLs that an earlier version could not find, or could not read."""

    def run(self, max_lines: int | None, settings: AuditSettings) -> Diff:
        result = Diff()
        kept_lines = None if max_lines is None else max(max_lines, _GROUPED_LINES)
        self._compare_pages(result, kept_lines)
        result.added.sort(key=attrgetter("url"))
        result.removed.sort(key=attrgetter("url"))
        result.unreached.sort(key=attrgetter("url"))
        result.changed.sort(key=lambda change: (harm(change), change.url))
        result.groups = grouped(
            result, max_lines, with_blocked=bool({"removed", "indexable"} & self._wanted)
        )
        if max_lines is not None:
            for change in result.changed:
                del change.lines[max_lines:]
                change.replaced[:] = [at for at in change.replaced if at + 1 < max_lines]
        result.uncompared = self._uncompared
        result.old_gaps = self._gaps_of(self._crawls.old)
        result.gaps = self._gaps_of(self._crawls.new)
        result.notes = list(self._notes())
        compare_resources(self._crawls, self._wanted, result, max_lines)
        if "rows" in self._wanted:
            compare_rows(self._old, self._new, result, max_lines)
        result.groups = worst_groups_first(result.groups)
        if "findings" in self._wanted:
            compare_audits(self._crawls, settings, result, self._unseen)
        return result

    def _gaps_of(self, site: SiteModel) -> list[Gap]:
        """Pages that were private to a visitor in both crawls are only a limit."""
        gaps = site.coverage.gaps
        if site.store.options.has_credentials:
            return gaps
        if site.coverage.within(self._absence.is_compared).unanswered:
            return gaps
        return [replace(gap, is_limit=True) if gap.code == UNANSWERED else gap for gap in gaps]

    def _compare_pages(self, result: Diff, max_lines: int | None) -> None:
        crawls = self._crawls
        old = _every_page(crawls.old)
        new = _every_page(crawls.new)
        later_pages = list(self._pairs(new, old, self._old, crawls.in_old))
        earlier_pages = dict(self._pairs(old, new, self._new, crawls.in_new))
        moves = self._find_moves(earlier_pages, later_pages)
        result.moved = [move for move, _ in moves.values()]
        moved_from = {target: page for page, (_, target) in reversed(moves.items())}
        for page, earlier in later_pages:
            if earlier in moves and moves[earlier][0].redirects:
                continue  # the move says all that became of the old URL
            if page in moved_from:
                if change := self._change(moved_from[page], page, max_lines):
                    result.changed.append(change)
            elif page.url in self._unseen or (earlier and was_unseen_shell(earlier, page)):
                self._unseen.add(page.url)
                self._uncompared += 1
            elif earlier is None:
                if "added" in self._wanted:
                    result.added.append(_alone(page, crawls.old, crawls.in_old))
            elif change := self._change(earlier, page, max_lines):
                result.changed.append(change)
            elif classify(page).describes_url and not page.truncated:
                result.unchanged += 1
            elif self._absence.is_compared(page.url):
                self._uncompared += 1
        for page, later in earlier_pages.items():
            if later is not None or page in moves:
                continue
            gone = _alone(page, crawls.new, crawls.in_new)
            if self._absence.may_be_live(page.url):
                result.unreached.append(gone)
            elif "removed" in self._wanted:
                result.removed.append(gone)

    def _find_moves(
        self, earlier: dict[Facts, Facts | None], later: list[tuple[Facts, Facts | None]]
    ) -> dict[Facts, tuple[PageMove, Facts]]:
        if "moved" not in self._wanted:
            return {}
        added = [page for page, was in later if was is None and page.url not in self._unseen]
        moves = find_moves(self._crawls, earlier, added, self._absence)
        for move, _ in moves.values():
            self._crawls.note_move(move.old, move.new)
        return moves

    def _pairs(
        self, pages: _Pages, others: _Pages, other: Store, in_other: Callable[[str], str]
    ) -> Iterator[tuple[Facts, Facts | None]]:
        """Yield each page with its counterpart, unless the other crawl has yet to fetch that."""
        keys_differ = self._origins or self._old.rules != self._new.rules
        for key, page in pages.items():
            fingerprint = other.fingerprint(in_other(page.url)) if keys_differ else key
            found = others.get(fingerprint)
            entry = None if found else other.entry(fingerprint)
            if entry and entry.state != "skipped":
                self._uncompared += 1
            else:
                yield page, found

    def _change(self, old: Facts, new: Facts, max_lines: int | None) -> PageChange | None:
        """Return what differs in a page, if anything does."""
        if old.digest and old.is_html and not _is_file(old) and _ALL_FACTS(old) == _ALL_FACTS(new):
            return None
        fields, edits = self._compared(old, new)
        differing = {
            name: fields[name]
            for name in PAGE_FIELDS
            if name in fields and self._differs(name, *fields[name])
        }
        if not (differing or edits) or self._crawls.have_same_response(old, new):
            return None
        lines, replaced = as_lines(edits, max_lines)
        return PageChange(
            url=new.url,
            fields=differing,
            lines=list(map(intern, lines)),
            line_count=count_lines(edits),
            replaced=replaced,
            reason=new.reason,
            dead_end=self._dead_end(old, new),
        )

    def _dead_end(self, old: Facts, new: Facts) -> str | None:
        """Describe where a page's redirects now fail, if it worked before."""
        if not new.redirect_to or not self._crawls.old.chain(old)[-1].ok:
            return None
        last = self._crawls.new.chain(new)[-1]
        if last.redirect_to:
            return last.error.message if last.error else None
        return outcome(last) if is_dead(last) else None

    def _compared(self, old: Facts, new: Facts) -> tuple[dict[str, tuple[Any, Any]], list[Edit]]:
        """Return both values of each field that can be compared, and the changed lines."""
        fields: dict[str, tuple[Any, Any]] = {
            "status": (old.status, new.status),
            "error": (old.error and old.error.kind, new.error and new.error.kind),
            "redirect_to": (old.redirect_to, new.redirect_to),
        }
        if not (old.ok and new.ok):
            return fields, []
        fields.update(_page_fields(old, new))
        if _is_file(old) and _is_file(new):
            fields.update(self._file_fields(old, new))
            if bool(old.title) != bool(new.title):  # a file has one only if it was read
                del fields["title"]
                self._read_by_one += 1
                return fields, []
        if old.seo and new.seo and lost_only_hidden(old, new, old.seo.h1, new.seo.h1):
            del fields["h1"]
        if old.digest and old.digest == new.digest:
            return fields, []
        return fields, self._edits(old, new)

    def _differs(self, name: str, old: Any, new: Any) -> bool:
        """Whether a wanted field changed. A URL that only followed its page or site has not."""
        if name not in self._wanted or old == new:
            return False
        followed = self._crawls.page_in_new
        if name == "hreflang":
            alternates = (each.partition(" ") for each in old)
            return bool(sorted({f"{code} {followed(url)}" for code, _, url in alternates}) != new)
        if old and name in ("redirect_to", "canonical"):
            return bool(followed(old) != new)
        return True

    def _file_fields(self, old: Facts, new: Facts) -> dict[str, tuple[Any, Any]]:
        fields: dict[str, tuple[Any, Any]] = {}
        if old.size is not None and new.size is not None and old.size != new.size:
            fields["size"] = old.size, new.size
        elif not (old.digest and new.digest):
            self._unhashed += 1
        if old.digest and new.digest:
            fields["hash"] = old.digest.hex(), new.digest.hex()
        return fields

    def _edits(self, old: Facts, new: Facts) -> list[Edit]:
        if self._textless or "text" not in self._wanted:
            return []
        before = self._text(self._old, old)
        after = self._text(self._new, new)
        return [] if lost_only_hidden(old, new, before, after) else edits_between(before, after)

    def _text(self, store: Store, page: Facts) -> str:
        text = store.records_at([page.seq], ["text"])[0].text or ""
        if not self._ignored:
            return text
        return "\n".join(line for line in text.split("\n") if not self._ignored.match(line))

    def _notes(self) -> Iterator[str]:
        if self._old.settings.started_at > self._new.settings.started_at and not self._origins:
            yield (
                f"{self._old.name} is newer than {self._new.name}, so each change is shown "
                "backwards: name the earlier crawl first"
            )
        yield from _gap_notes(self._old.name, self._crawls.old.coverage.gaps, "show as added")
        yield from _gap_notes(self._new.name, self._crawls.new.coverage.gaps, "are not compared")
        if self._origins:
            yield "{} and {} are compared as one site, path by path".format(*self._origins)
        if count := self._uncompared:
            yield f"left out {counted(count, 'page')} that a crawl knows and did not read"
        if self._unseen:
            pages = counted(len(self._unseen), "page")
            yield f"an earlier version missed {pages}, behind JavaScript or rel=next"
        for store in (self._old, self._new):
            yield from self._lacks(store)
        if self._read_by_one and "text" in self._wanted:
            files = counted(self._read_by_one, "file")
            yield f"text not compared: {files} that only one crawl read"
        if self._unhashed and "hash" in self._wanted:
            files = counted(self._unhashed, "file")
            yield f"compared by size alone: {files} (crawl both with --archive to compare hashes)"

    def _lacks(self, store: Store) -> Iterator[str]:
        """Say which of the wanted fields a store does not hold."""
        if store in self._textless and "text" in self._wanted:
            yield f"{store.name} holds no text, so text is not compared"
        names: list[str] = []
        for extractor, fields in _READ_BY.items():
            if f"data:{extractor}" not in store.contents:
                names += [name for name in fields if name in self._wanted]
        if names:
            yield f"{store.name} lacks the default extractors: not compared: {', '.join(names)}"


def _gap_notes(name: str, gaps: list[Gap], unseen_pages: str) -> Iterator[str]:
    reasons = [gap.message.removesuffix(".") for gap in gaps if gap.code != OUTDATED]
    if reasons:
        effect = f"pages that it never found {unseen_pages}"
        yield f"{name} is incomplete, so {effect}: {'; '.join(reasons)}"
    for gap in gaps:
        if gap.code == OUTDATED:
            yield f"in {name}, {gap.message}"


def _alone(page: Facts, other: SiteModel, in_other: Callable[[str], str]) -> DiffPage:
    blocked = other.is_blocked(in_other(page.url))
    return DiffPage(page.url, page.status, page.title or None, blocked)


def _every_page(site: SiteModel) -> _Pages:
    """Return the model's pages, and those of other sites, which it leaves out."""
    if not site.elsewhere:
        return site.by_fingerprint
    store = site.store
    keys = {seq: key for seq, _, key, *_ in page_answers(store) if not site.at(seq)}
    others = (record for record in store.records(parts=PARTS) if record.seq in keys)
    return site.by_fingerprint | {keys[each.seq]: facts_of(each, store.rules) for each in others}


def _page_fields(old: Facts, new: Facts) -> dict[str, tuple[Any, Any]]:
    """Return the fields of two 2xx answers. An extractor's count only if it read both."""
    fields: dict[str, tuple[Any, Any]] = {
        "content_type": (old.content_type, new.content_type),
        "title": (old.title or None, new.title or None),
    }
    if (old.meta and new.meta) or not (old.is_html or new.is_html):
        fields["indexable"] = old.indexable, new.indexable
        fields["canonical"] = old.canonical, new.canonical
        fields["robots"] = ", ".join(old.robots) or None, ", ".join(new.robots) or None
        fields["hreflang"] = _alternates(old), _alternates(new)
    if old.seo and new.seo:
        fields["description"] = old.seo.description or None, new.seo.description or None
        fields["h1"] = old.seo.h1 or None, new.seo.h1 or None
    if old.schema and new.schema:
        fields["schema_types"] = sorted(old.schema.types), sorted(new.schema.types)
    return fields


def _alternates(page: Facts) -> list[str]:
    if not (page.meta and page.meta.languages):
        return []
    pairs = zip(page.meta.languages, page.meta.alternates, strict=True)
    return sorted({f"{code} {url}" for code, url in pairs})


def _is_file(page: Facts) -> bool:
    return "html" not in (page.content_type or "html")
