"""What each check says of a crawl. A large crawl's verdicts are kept, for the next diff.

They are kept in the state folder, since a report never writes to a store. Nothing depends on
them: a verdict that cannot be written or read back is worked out again.
"""

from __future__ import annotations

import shutil
import time
import zlib
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.resources import files
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from sitewalk.reports.audit.checks.check import Check
from sitewalk.reports.audit.settings import AuditSettings
from sitewalk.reports.findings import Affected, Finding
from sitewalk.reports.site import SiteModel
from sitewalk.store.temporary import LIFETIME, state_folder

MIN_PAGES = 1000
"""A smaller crawl is audited in a moment."""
MAX_CRAWLS = 20


class Verdict(Struct, frozen=True):
    """What one check says of one crawl."""

    obstacle: str | None = None
    """Why it could not run."""
    finding: Finding | None = None
    gap: str | None = None
    """What it could not look at."""
    is_outdated: bool = False
    """An earlier version read some of the pages, and noted less than the check reads."""


class Verdicts:
    """A kept verdict is used only for the same crawl, in the same state, by the same code."""

    def __init__(self, site: SiteModel, settings: AuditSettings) -> None:
        self._site = site
        self._settings = settings
        self._folder = _folder_for(site, settings) if _may_keep(site) else None

    def recall(self, check: Check) -> Verdict:
        """Return the verdict with every URL, and run the check only if none was kept."""
        path = self._path_of(check)
        if path is None:
            return _verdict_of(check, self._site, None)
        with suppress(OSError, zlib.error, msgspec.DecodeError):
            return msgspec.msgpack.decode(zlib.decompress(path.read_bytes()), type=Verdict)
        return self._run_and_keep(check, path)

    def run(self, check: Check, examples: int | None) -> Verdict:
        """Run the check, and return its verdict with so many URLs."""
        path = self._path_of(check)
        if path is None or path.exists():
            return _verdict_of(check, self._site, examples)
        verdict = self._run_and_keep(check, path)
        if finding := verdict.finding:
            return replace(verdict, finding=replace(finding, examples=finding.examples[:examples]))
        return verdict

    def _path_of(self, check: Check) -> Path | None:
        """A plug-in's check may read anything, so its verdict is never kept."""
        if self._folder is None or not check.steady or self._settings.checks.plugin_of(check.name):
            return None
        return self._folder / check.name

    def _run_and_keep(self, check: Check, path: Path) -> Verdict:
        """A file that was cut short fails zlib's checksum, so it needs no lock."""
        verdict = _verdict_of(check, self._site, None)
        if _is_at_rest(self._site):
            with suppress(OSError):
                path.write_bytes(zlib.compress(msgspec.msgpack.encode(verdict), 1))
        return verdict


def _verdict_of(check: Check, site: SiteModel, examples: int | None) -> Verdict:
    if obstacle := check.obstacle(site):
        return Verdict(obstacle)
    gap = check.gap_in(site)
    return Verdict(None, finding_of(check, site, examples), gap, bool(check.outdated_in(site)))


def finding_of(check: Check, site: SiteModel, examples: int | None) -> Finding | None:
    """Return what a check finds, with so many URLs. It must have no obstacle."""
    first: list[Affected] = []
    count = 0
    to_edit: set[str] = set()
    for row in check.find(site):
        if examples is None or count < examples:
            first.append(row)
        count += 1
        to_edit.update(row.to_edit)
    if not count:
        return None
    return Finding(
        check=check.name,
        severity=check.severity,
        title=check.title,
        fix=check.fix,
        count=count,
        examples=first,
        why=check.why,
        page_count=len(to_edit & site.html_urls),
    )


def _may_keep(site: SiteModel) -> bool:
    """What was seen behind a login stays in its store, and goes when that is deleted."""
    if len(site.pages) < MIN_PAGES or site.store.options.has_credentials:
        return False
    return not site.store.has_writer() and _is_at_rest(site)


def _is_at_rest(site: SiteModel) -> bool:
    """Whether the store is as it was when the model was made. Every commit changes its stats."""
    return site.store.stats == site.stats


def _folder_for(site: SiteModel, settings: AuditSettings) -> Path | None:
    """Make the folder whose name is a hash of all that the verdicts depend on."""
    crawl = site.stats, site.store.settings, [(page.seq, page.status) for page in site.pages]
    chosen = dict(settings.thresholds), dict(settings.severities), settings.judges_noindex
    key = blake2b(_code_digest() + msgspec.json.encode((crawl, chosen)), digest_size=16)
    folder = state_folder() / "findings" / key.hexdigest()
    try:
        for each in (state_folder(), folder.parent, folder):
            each.mkdir(mode=0o700, parents=True, exist_ok=True)
        folder.touch()
        _remove_unused(folder.parent)
    except OSError:
        return None
    return folder


def _remove_unused(kept: Path) -> None:
    by_last_use = sorted(((each.stat().st_mtime, each) for each in kept.iterdir()), reverse=True)
    for rank, (last_use, folder) in enumerate(by_last_use):
        if rank >= MAX_CRAWLS or last_use < time.time() - LIFETIME:
            shutil.rmtree(folder, ignore_errors=True)


@cache
def _code_digest() -> bytes:
    """The version number would not do: it stays the same between releases."""
    digest = blake2b()
    for path in sorted(Path(str(files("sitewalk"))).rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
