"""How much of a body a consumer reads. The producer asks too, so this imports no parser."""

from __future__ import annotations

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.fetch.protocol import FetchRequest, Want
from sitewalk.headers import Headers
from sitewalk.tasks import KINDS, SEEDS, Task, TaskKind


def wanted_body(config: ConsumerConfig, kind: TaskKind) -> tuple[int, Want]:
    """The most bytes to read, and of which media types."""
    if kind.is_file:
        return config.max_file_size, "all"
    if config.archive and (kind.is_page or kind.is_check):
        return config.fetch.max_body, "all"
    most = config.fetch.max_body if kind.max_body is None else kind.max_body
    if kind.body == "readable":
        return most, "content" if config.handler else "html"
    return most, kind.body


def body_limit(config: ConsumerConfig, task: Task, headers: Headers) -> int:
    """How much of a body with these headers a consumer would read."""
    most, want = wanted_body(config, KINDS[task.kind])
    maybe_sitemap = task.via in SEEDS and config.detect_sitemaps and KINDS[task.kind].is_page
    request = FetchRequest(task.url, max_body=most, want=want, maybe_sitemap=maybe_sitemap)
    return request.body_limit(headers)
