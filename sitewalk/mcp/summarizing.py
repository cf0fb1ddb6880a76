"""A manifest in figures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from statistics import mean, median
from typing import Any

from sitewalk.mcp.call import Call
from sitewalk.mcp.manifest import Manifest, open_manifest, priority_of
from sitewalk.mcp.manifest_json import Listed, is_captured
from sitewalk.mcp.searching import FLAGS, flags_of, moment
from sitewalk.mcp.tool import Json, ManifestPath, Tool
from sitewalk.reports.audit import Survey
from sitewalk.reports.audit.overview import notes_on, overview_of
from sitewalk.standards.urls import hostname_of, resolve_url, target_of

_TOP = 10
_MAX_KINDS = 50


class SummarizeManifest(Tool):
    """Sum up a crawl (statuses, depths, word counts, SEO flags, most-linked pages) or a sitemap
    (dates, priorities, depths). Start here; then list a flag's pages with search_manifest."""

    manifest_path: ManifestPath

    def run(self, call: Call) -> Json:
        with open_manifest(call.folder, self.manifest_path) as manifest:
            figures = _of_crawl(manifest) if manifest.crawl else _of_list(manifest.listed)
        return {"source": manifest.source, **figures}


def tally(values: Iterable[Any]) -> dict[str, int]:
    """The commonest values and their counts, in the order of the values."""
    counts = Counter(value for value in values if value is not None).most_common(_MAX_KINDS)
    return {str(value): count for value, count in sorted(counts)}


def _of_crawl(manifest: Manifest) -> Json:
    survey = Survey(manifest.store)
    overview = overview_of(survey)
    statuses, depths, words, article_words = [], [], [], []
    flags, domains = Counter[str](), Counter[str]()
    for page in manifest.pages("links"):
        statuses.append(page.record.status)
        depths.append(page.record.depth)
        flags.update(flags_of(page))
        urls = {link.url for link in page.record.link_list()}
        domains.update(hostname_of(url) for url in sorted(urls) if not survey.is_internal(url))
        if page.facts.seo:
            words.append(page.data["seo"]["word_count"])
            article_words.append(page.facts.seo.article_word_count)
    return {
        "totalPages": len(statuses),
        "statusCodes": tally(statuses),
        "depthDistribution": tally(depths),
        "duplicatePages": flags["WARN_DUPLICATE"],
        "redirects": sum(bool(page.redirect_to and not page.error) for page in survey.pages),
        "failures": sum(bool(page.error) and not is_captured(page) for page in survey.pages),
        "contentDepth": {
            "articleWordCount": _spread(article_words),
            "rawWordCount": _spread(words),
            "articleWordCountBuckets": overview.by_words,
        },
        "seoFlags": {flag: flags[flag] for flag in FLAGS},
        "linkAnalysis": {
            "topInLinkedPages": [{"url": u, "inLinks": n} for u, n in overview.most_linked.items()],
            "topExternalDomains": [{"domain": d, "count": n} for d, n in domains.most_common(_TOP)],
        },
        "notes": list(notes_on(survey)),
    }


def _spread(counts: list[int]) -> Json | None:
    if not counts:
        return None
    middle = {"median": round(median(counts)), "avg": round(mean(counts))}
    return {"min": min(counts), "max": max(counts), **middle}


def _of_list(listed: list[Listed]) -> Json:
    dated = sorted((at, each.lastmod) for each in listed if (at := moment(each.lastmod)))
    priorities = [priority_of(each.priority) for each in listed]
    paths = (target_of(url) for each in listed if (url := resolve_url(None, each.url)))
    return {
        "totalUrls": len(listed),
        "withLastmod": len(dated),
        "withPriority": len(priorities) - priorities.count(None),
        "oldestLastmod": dated[0][1] if dated else None,
        "newestLastmod": dated[-1][1] if dated else None,
        "priorityDistribution": tally(priorities),
        "changefreqDistribution": tally(each.changefreq for each in listed),
        "urlDepthDistribution": tally(
            sum(map(bool, path.partition("?")[0].split("/"))) for path in paths
        ),
    }
