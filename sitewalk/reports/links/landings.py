"""Which page's anchors a link is judged by, once its redirects are followed."""

from __future__ import annotations

from typing import NamedTuple

from sitewalk.inputs.folders import Fault
from sitewalk.reports.links.evidence import Evidence
from sitewalk.reports.links.fragments import Anchors, anchor_name, fragment_of_redirects
from sitewalk.reports.links.report import LinkRules
from sitewalk.reports.links.verdicts import Judge, Judgement
from sitewalk.store import Store


class Landing(NamedTuple):
    """The page whose anchors a link is judged by. With no `anchors`, it could not be read."""

    anchors: Anchors | None
    seq: int
    fragment: str | None = None
    """A redirect's, which takes the place of the link's."""


class Landings:
    """Judges fragments. Most landings are just the seq of a page of the crawl, or 0 for none."""

    def __init__(self, store: Store, *, rules: LinkRules, judge: Judge, evidence: Evidence) -> None:
        self._store = store
        self._rules = rules
        self._judge = judge
        self._evidence = evidence
        self._anchors = Anchors(store, is_own=True)
        self._outside_anchors = {each: Anchors(each, is_own=False) for each in evidence.pages}

    def of(self, judgement: Judgement) -> int | Landing:
        """Return where a link's fragment is looked for.

        Other sites are judged only on request, as they often make their anchors with scripts.
        """
        fate = judgement.fate
        hops = judgement.redirects
        if judgement.verdict != "ok" or not self._rules.fragments:
            return 0
        if self._judge.is_own(judgement.end):
            if not (fate and fate.seq and fate.store is self._store):
                return 0
            fragment = fragment_of_redirects(self._store, hops) if hops else None
            return fate.seq if fragment is None else Landing(self._anchors, fate.seq, fragment)
        if not self._rules.external_fragments:
            return 0
        look = self._evidence.look_at(judgement.end)
        if look is None:
            return Landing(None, 0)
        fragment = fragment_of_redirects(fate.store, hops) if fate else None
        return Landing(self._outside_anchors[look.store], look.record.seq, fragment)

    def name(self, fragment: str) -> str | None:
        """Return the anchor to look for. In a folder, which is never rendered, routes count."""
        return anchor_name(fragment, routes_too=bool(self._judge.folders))

    def fault(self, landing: int | Landing, url: str, fragment: str) -> Fault | None:
        if not (name := self.name(fragment)):
            return None
        fault: Fault | None
        if isinstance(landing, int):
            fault = self._anchors.fault(landing, name)
        elif landing.anchors is None:
            fault = "unverified", "its page was not read, to look for the fragment"
        elif landing.fragment is None:
            fault = landing.anchors.fault(landing.seq, name)
        else:
            instead = anchor_name(landing.fragment)
            fault = landing.anchors.fault(landing.seq, instead) if instead else None
            if fault:
                verdict, reason = fault
                fault = verdict, f"{reason}: it redirects to #{instead}"
        if fault and self._judge.ignored.match(f"{url}#{name}"):
            return None
        return fault
