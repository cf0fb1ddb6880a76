"""The types of the keywords of `crawl()`. Written by scripts/generate.py: do not edit."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import timedelta
from os import PathLike
from typing import Any, Literal, TypedDict

from sitewalk.consumer.context import Context
from sitewalk.extract.registry import Extractor
from sitewalk.fetch.protocol import Transport
from sitewalk.records import Failure, Link


class Keywords(TypedDict, total=False):
    scope: Literal['all', 'domain', 'host', 'origin'] | None
    single_depth: bool | None
    max_depth: int | None
    include: str | Iterable[str] | None
    exclude: str | Iterable[str] | None
    sitemaps: bool | None
    obey_nofollow: bool | None
    check_external: bool | None
    check_assets: bool | None
    fold_slash: bool | None
    keep_params: bool | None
    ignore_param: str | Iterable[str] | None
    follow_traps: bool | None
    max_pages_per_domain: int | None
    prefer: str | Iterable[str] | None
    priority: Callable[[Link], float] | None
    max_url_length: int | None
    max_repeats: int | None
    workers: int | None
    robots: bool | None
    ignore_robots: bool | None
    robots_agent: str | None
    max_pages: int | None
    max_time: float | str | timedelta | None
    concurrency: int | None
    per_host: int | None
    min_concurrency: int | None
    delay: float | str | timedelta | None
    jitter: float | None
    max_rate: float | None
    format: str | None
    output: str | PathLike[str] | None
    raw_csv: bool | None
    store: str | PathLike[str] | None
    resume: bool | None
    overwrite: bool | None
    retry_failed: bool | None
    since: str | PathLike[str] | None
    trust_lastmod: bool | None
    archive: bool | None
    cache: str | PathLike[str] | None
    cache_age: float | str | timedelta | None
    offline: bool | None
    files: str | PathLike[str] | None
    download: str | Iterable[str] | None
    max_file_size: int | str | None
    select: Mapping[str, str] | str | list[str] | None
    extractors: Iterable[str | Extractor] | Mapping[str, Extractor] | None
    bodies: Literal['html', 'text', 'markdown'] | Iterable[Literal['html', 'text', 'markdown']] | None
    content: Literal['model', 'markup'] | None
    handler: Callable[[Context], object] | str | None
    handler_timeout: float | str | timedelta | None
    handle_status: int | Iterable[int] | None
    min_items: int | None
    parser: Literal['turbohtml', 'soup'] | None
    max_links: int | None
    on_error: Callable[[Failure], object] | None
    on_failed: Callable[[Failure], object] | None
    transport: str | Transport | None
    plugins: object | None
    timeout: float | str | timedelta | None
    max_body: int | str | None
    user_agent: str | None
    ca_file: str | PathLike[str] | None
    insecure: bool | None
    resolve: Mapping[str, str] | str | list[str] | None
    allow_private: bool | None
    base: str | None
    root: str | PathLike[str] | None
    render_js: bool | None
    render_js_auto: bool | None
    wait_for: str | None
    render_wait: float | str | timedelta | None
    scroll: bool | None
    click: str | None
    interact: Callable[[Any], Awaitable[object]] | None
    capture: str | Iterable[str] | None
    hash_routes: bool | None
    accessibility: bool | None
    screenshots: str | PathLike[str] | None
    chromium: str | PathLike[str] | None
    impersonate: str | None
    scrapfly_url: str | None
    asp: bool | None
    country: str | None
    max_retries: int | None
    base_delay: float | str | timedelta | None
    max_wait: float | str | timedelta | None
    max_redirects: int | None
    header: Mapping[str, str] | str | list[str] | None
    auth: str | tuple[str, str] | None
    cookies: str | PathLike[str] | None
    proxy: str | Iterable[str] | None
    sessions: int | None
    blocked_status: int | Iterable[int] | None
    untrusted_seeds: bool | None
    login: str | None
    login_field: Mapping[str, str] | str | list[str] | None
    login_proof: str | None
    logged_out: Callable[[Context], object] | None
    storage_state: str | PathLike[str] | None
    follow_actions: bool | None
    seeds: str | PathLike[str] | Iterable[str | PathLike[str]] | None
    column: str | None
    config: str | PathLike[str] | None
    ray: str | None
    in_process: bool | None
    verbose: bool | None
    silent: bool | None
    log_level: Literal['debug', 'info', 'warning', 'error'] | None
    log_format: Literal['text', 'json'] | None
