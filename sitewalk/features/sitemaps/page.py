"""In a consumer: reading a sitemap."""

from __future__ import annotations

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.extract.media import READERS
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.standards.sitemaps import Sitemap, parse_sitemap
from sitewalk.tasks import KINDS

SITEMAP = Attachment("sitemap", Sitemap)
_GZIP = b"\x1f\x8b"


class ReadSitemap(PageHook):
    """Parses sitemaps, and the seeds that turn out to be one."""

    def open(self, config: ConsumerConfig) -> None:
        self._seeds_may_be_sitemaps = config.detect_sitemaps
        self._seed_formats = {"urlset", "index"}
        if not config.handler:  # a handler gets feeds and text files for itself
            self._seed_formats |= {"feed", "text"}

    def read(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        body = response.body or b""
        if job.kind == "sitemap":
            SITEMAP.put(outcome, parse_sitemap(body, job.url))
            return True
        if not (job.is_seed and KINDS[job.kind].is_page and self._seeds_may_be_sitemaps):
            return False
        if not _may_be_sitemap(body, outcome.record.content_type or ""):
            return False
        sitemap = parse_sitemap(body, job.url)
        if sitemap.format not in self._seed_formats:
            return False
        SITEMAP.put(outcome, sitemap)
        return True


def _may_be_sitemap(body: bytes, media: str) -> bool:
    start = body[:4096]
    if b"<urlset" in start or b"<sitemapindex" in start or body.startswith(_GZIP):
        return True
    is_document = media in READERS and media != "text/plain"  # which may be a list of URLs
    return bool(body) and not is_document and "json" not in media
