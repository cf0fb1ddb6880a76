"""One crawl's audit, a check at a time, from its store where an earlier diff kept it there."""

from __future__ import annotations

import os
import zlib
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec import Struct

from sitewalk.reports.audit import finding_of
from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.findings import Finding
from sitewalk.reports.site import SiteModel
from sitewalk.store import Source, Store
from sitewalk.store.kept_findings import keep_findings, kept_findings

MIN_PAGES = 1000
"""A smaller crawl is audited in a moment, which is not worth a change to its store."""


class Verdict(Struct, frozen=True):
    """What one check says of one crawl."""

    could_run: bool
    findings: list[Finding] = []
    has_gap: bool = False
    """It found nothing, but could not look at everything."""
    is_outdated: bool = False
    """That is because an earlier version read the pages."""


class CrawlAudit:
    """Kept verdicts are used only for the same crawl, in the same state, by the same code."""

    def __init__(self, site: SiteModel, settings: AuditSettings) -> None:
        self._site = site
        self._settings = settings
        self._key = _key_of(site, settings)
        self._kept = kept_findings(site.store, self._key) if self._key else {}
        self._has_news = False

    def verdict(self, check: Check) -> Verdict:
        if self._key is None or self._settings.checks.plugin_of(check.name):
            return self._run(check)  # a plug-in's check may read anything
        if data := self._kept.get(check.name):
            return msgspec.msgpack.decode(zlib.decompress(data), type=Verdict)
        verdict = self._run(check)
        self._kept[check.name] = zlib.compress(msgspec.msgpack.encode(verdict), 1)
        self._has_news = True
        return verdict

    def keep_in(self, source: Source) -> None:
        """Write the verdicts to the crawl's store, once closed. One that was lent is only read."""
        if self._key and self._has_news and not isinstance(source, Store):
            keep_findings(os.path.expanduser(source), self._key, self._kept)

    def _run(self, check: Check) -> Verdict:
        site = self._site
        if check.obstacle(site):
            return Verdict(could_run=False)
        if finding := finding_of(check, site, None):
            return Verdict(could_run=True, findings=[finding])
        return Verdict(True, [], bool(check.gap_in(site)), bool(check.outdated_in(site)))


def _key_of(site: SiteModel, settings: AuditSettings) -> bytes | None:
    """Hash all that the verdicts depend on. Every commit of a crawl changes its stats."""
    store = site.store
    if len(site.pages) < MIN_PAGES or store.has_writer() or store.stats != site.stats:
        return None
    state = site.stats, store.settings, dict(settings.thresholds), dict(settings.severities)
    return blake2b(_code_digest() + msgspec.json.encode(state)).digest()


@cache
def _code_digest() -> bytes:
    """The version number would not do: it stays the same between releases."""
    digest = blake2b()
    for path in sorted(Path(str(files("sitewalk"))).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
