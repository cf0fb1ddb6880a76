"""What robots.txt keeps from Google, whose rules may not be those that the crawl obeyed."""

from __future__ import annotations

from collections.abc import Iterator

from sitewalk.reports.audit.checks.check import Check, held_by
from sitewalk.reports.audit.checks.resources import files_of
from sitewalk.reports.findings import Affected
from sitewalk.reports.resources import SCRIPT, STYLESHEET
from sitewalk.reports.site import SiteModel
from sitewalk.standards.indexing import SEARCH_AGENT
from sitewalk.standards.robots import ParsedRobots, parse_robots
from sitewalk.standards.urls import origin_of
from sitewalk.store.notes import ROBOTS_FILES


class GoogleRules:
    """Each robots.txt of the site, as Googlebot reads it. Ask for it through `site.kept`."""

    def __init__(self, site: SiteModel) -> None:
        files = site.store.all(ROBOTS_FILES)
        self._google = {origin: parse_robots(text, SEARCH_AGENT) for origin, text in files.items()}
        self._anyone = {origin: parse_robots(text, "") for origin, text in files.items()}
        self.has_rules = any(robots.rules.size for robots in self._google.values())
        self.differs = self._google != self._anyone
        """Whether Googlebot has rules of its own."""

    def knows(self, url: str) -> bool:
        return origin_of(url) in self._google

    def allows(self, url: str) -> bool:
        return self.knows(url) and not self.rule_against(url)

    def rule_against(self, url: str) -> str | None:
        return _rule_against(self._google, url)

    def is_closed_to_all(self, url: str) -> bool:
        return _rule_against(self._anyone, url) is not None


def _rule_against(by_origin: dict[str, ParsedRobots], url: str) -> str | None:
    robots = by_origin.get(origin_of(url))
    return robots.blocking_rule(url) if robots else None


def blocked(site: SiteModel) -> Iterator[Affected]:
    rules = site.kept(GoogleRules)
    if rules.has_rules:
        yield from _blocked_pages(site, rules)
        yield from _blocked_files(site, rules)


def _blocked_pages(site: SiteModel, rules: GoogleRules) -> Iterator[Affected]:
    """A page that is closed to every crawler, such as a cart, is meant to be. A seed is not."""
    starts = {hop for page in site.starts for hop in site.chain(page)}
    for page in site.pages:
        if not (page in starts or (rules.differs and page.is_html and page.indexable)):
            continue
        rule = rules.rule_against(page.url)
        if rule and (page in starts or not rules.is_closed_to_all(page.url)):
            yield Affected(page.url, rule)


def _blocked_files(site: SiteModel, rules: GoogleRules) -> Iterator[Affected]:
    """Yield the stylesheets and scripts that Google needs for the pages that it may read."""
    for file in files_of(site, (STYLESHEET, SCRIPT)):
        rule = rules.rule_against(file.url)
        if not rule and file.answer:
            rule = rules.rule_against(file.answer.url)
        if rule and (holders := [url for url in file.holders if _is_rendered(site, rules, url)]):
            yield held_by(file.url, holders, rule)


def _is_rendered(site: SiteModel, rules: GoogleRules, url: str) -> bool:
    page = site.page(url)
    return not (rules.rule_against(url) or (page and page.noindex))


def _unread(site: SiteModel) -> str | None:
    rules = site.kept(GoogleRules)
    origins = {origin_of(page.url) for page in site.html_pages}
    if "assets" not in site.contents:
        return "the store does not say what pages load (crawl with the default extractors)"
    unread = sorted(origin for origin in origins if not rules.knows(origin + "/"))
    return f"the store lacks the robots.txt of {unread[0]} (crawl again)" if unread else None


CHECKS = (
    Check(
        "blocked_for_google",
        "error",
        "robots.txt keeps Google from a page, or from a file that it needs",
        "Take the rule out of robots.txt, or add an Allow line for what Google should read.",
        blocked,
        ("robots_file",),
        gap=_unread,
        rows="disallowed",
        why="Google cannot rank a page that it may not read, or judge one that it cannot display.",
    ),
)
