"""From a crawl or batch request to the runner's job, and from that job to its crawl."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct, structs

from sitewalk.features.shared_hosts import SLOTS
from sitewalk.records import Request
from sitewalk.run.spec import CrawlSpec
from sitewalk.web.api.actions import Actions, Album
from sitewalk.web.api.bounds import Bounds, keywords_of
from sitewalk.web.api.documents import Documents
from sitewalk.web.api.params import BatchRequest, CrawlRequest, PageOptions

if TYPE_CHECKING:
    from sitewalk.projects.jobs import Job

ADAPTER = f"{__name__}:adapt"
_MAX_JOB_SECONDS = 6 * 3600
PLAN_FILE = "api-plan.json"
SCREENSHOTS = "screenshots"


class Plan(Struct):
    """What a job needs beyond the keywords of `crawl`. An action's text may be a secret."""

    screenshots_url: str
    """Less the job's id."""
    page: PageOptions
    crawl: CrawlRequest | None = None


def plan_of(request: CrawlRequest | BatchRequest, screenshots_url: str) -> Plan:
    """Return the plan, which leaves the URLs and the headers to the runner."""
    if isinstance(request, BatchRequest):
        fields = {name: getattr(request, name) for name in PageOptions.__struct_fields__}
        return Plan(screenshots_url, PageOptions(**{**fields, "headers": {}}))
    page = structs.replace(request.scrape_options, headers={})
    crawl = structs.replace(request, url="", webhook=None, scrape_options=PageOptions())
    return Plan(screenshots_url, page, crawl)


def job_keywords(request: CrawlRequest | BatchRequest, urls: list[str]) -> dict[str, Any]:
    if isinstance(request, BatchRequest):
        keywords = {**request.keywords(urls), "scope": "all", "keep_params": True}
    else:
        keywords = {**request.scrape_options.keywords(urls), **keywords_of(request)}
    keywords["max_time"] = _MAX_JOB_SECONDS
    if request.max_concurrency and request.max_concurrency < SLOTS:
        keywords["concurrency"] = request.max_concurrency
    return {name: value for name, value in keywords.items() if value is not None}


def adapt(job: Job, spec: CrawlSpec) -> CrawlSpec:
    """Add what keywords cannot say. The runner calls this in the job's process."""
    plan = msgspec.json.decode((job.folder / PLAN_FILE).read_bytes(), type=Plan)
    if plan.page.has_script:
        album = Album(str(job.folder / SCREENSHOTS), f"{plan.screenshots_url}/{job.id}")
        spec = replace(spec, given={**spec.given, "interact": Actions(plan.page, album)})
    if crawl := plan.crawl:
        documents = partial(
            Documents, options=plan.page, named=False, deduplicates=crawl.deduplicate_similar_urls
        )
        return replace(spec, features=(*spec.features, partial(Bounds, request=crawl), documents))

    # With a key of its own, each URL gets a document, even if another redirects to the same page.
    seeds = [seed._replace(request=Request(seed.url, key=seed.url)) for seed in spec.seeds]
    documents = partial(Documents, options=plan.page, named=True)
    return replace(spec, seeds=seeds, features=(*spec.features, documents))
