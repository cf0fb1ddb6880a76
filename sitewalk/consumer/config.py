"""What consumers are to do with each page. Nothing is extracted that no output uses."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from sitewalk.config.fetching import FetchOptions
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.router import call_handler
from sitewalk.extract.registry import BUILT_IN, DETAILS
from sitewalk.fetch.protocol import FetchRequest
from sitewalk.standards.urls import UrlRules
from sitewalk.tasks import KINDS, RECORDS, Kind

if TYPE_CHECKING:
    from sitewalk.config.options import Options

_KEPT = ("links", "edges", "assets", "headers", "text")
_ACCEPT = "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"


@dataclass(frozen=True)
class ConsumerConfig:
    """All that a consumer is told, once, when it starts."""

    fetch: FetchOptions = field(default_factory=FetchOptions)
    rules: UrlRules = field(default_factory=UrlRules)
    parts: frozenset[str] = frozenset()
    """What goes in a record: links, edges, assets (with anchors), headers, text, markdown, html."""
    extractors: dict[str, Any] = field(default_factory=dict)
    """By name: a function, or the name of a registered one."""
    handler: Callable[..., object] | None = None
    time_limit: float = 60.0
    handle_status: tuple[int, ...] = ()
    parser: str = "turbohtml"
    max_links: int = 50_000
    obey_nofollow: bool = False
    check_assets: bool = False
    detect_sitemaps: bool = True
    skip_marked: bool = False
    only_loaded: bool = False
    """Of the assets, request only what a browser needs: no canonical, alternate or form."""
    content_by: str = "model"
    robots_agent: str = "sitewalk"
    kept: bool = False
    hooks: tuple[PageHook, ...] = ()
    callbacks: tuple[Callable[..., object], ...] = ()
    """The functions of the user's that hooks call."""
    in_process: bool = False
    archive: bool = False
    """The bodies of all pages and assets are wanted."""
    offline: bool = False
    """No transport is opened, so nothing can connect."""
    download: tuple[str, ...] = ()
    saves_files: bool = False
    max_file_size: int = 0

    @property
    def default_headers(self) -> dict[str, str]:
        return {"User-Agent": self.fetch.user_agent, "Accept": _ACCEPT}

    @property
    def runs_user_code(self) -> bool:
        if self.handler or self.callbacks:
            return True
        return any(each not in BUILT_IN for each in self.extractors.values())

    @property
    def ships_user_code(self) -> bool:
        """A transport of the user's own travels with it too."""
        own_fetching = self.fetch.interact or not isinstance(self.fetch.transport, str)
        return (
            self.runs_user_code or bool(own_fetching or self.fetch.plugins)
        ) and not self.in_process

    @property
    def contents(self) -> frozenset[str]:
        """Its parts and its extractors, in the words that a store's `contents` note uses."""
        names = self.parts | {f"data:{name}" for name in self.extractors}
        return names | {"responses"} if self.archive else names

    def request_for(self, url: str, kind_name: Kind, *, is_seed: bool) -> FetchRequest:
        """Return a GET that says how much of which bodies a task of this kind wants."""
        kind = KINDS[kind_name]
        request = FetchRequest(
            url,
            timeout=self.fetch.timeout,
            max_body=self.fetch.max_body,
            maybe_sitemap=is_seed and kind.is_page and self.detect_sitemaps,
            is_page=kind.is_page,
        )
        if kind.is_file:
            request.max_body = self.max_file_size
        elif self.archive and (kind.is_page or kind.is_check):
            request.want = "all"
        elif kind.body == "readable":
            request.want = "content" if self.handler else "html"
        else:
            request.want = kind.body
            if kind.max_body is not None:
                request.max_body = kind.max_body
        return request

    def pickled(self) -> bytes:
        if self.in_process:
            _IN_PROCESS[id(self)] = self
            return pickle.dumps(_Reference(id(self)))
        if not self.ships_user_code:
            return pickle.dumps(self)
        from sitewalk.consumer.user_code import packed

        return packed(self)


_IN_PROCESS: WeakValueDictionary[int, ConsumerConfig] = WeakValueDictionary()


@dataclass
class _Reference:
    """Unpickles as the config itself, so that a handler shares the caller's variables."""

    key: int

    def __reduce__(self) -> tuple[Any, ...]:
        return _referred_to, (self.key,)


def _referred_to(key: int) -> ConsumerConfig:
    return _IN_PROCESS[key]


def consumer_config(options: Options, *, kept: bool, needs: Collection[str]) -> ConsumerConfig:
    """Make the config, less its hooks. `needs` are the parts that the output or caller reads."""
    scrape = options.scrape
    scope = options.scope
    extractors = dict(scrape.extractors or {})
    if scrape.extractors is None and kept:
        extractors = {name: name for name in DETAILS}
    parts = {*needs, *scrape.bodies}
    if kept and scrape.extractors != {}:
        parts.update(_KEPT)
    elif kept and scrape.handler is None:
        parts.update(set(_KEPT) - {"text"})
    if scope.single_depth or scope.priority:
        parts.add("links")
    if "html" in parts:
        parts.add("headers")
    for name, css in scrape.select.items():
        from sitewalk.extract.select import Selection

        extractors[name.removesuffix("[]")] = Selection.parse(name, css)
    if scrape.recipe_text is not None:
        from sitewalk.recipes import apply, loads

        extractors[RECORDS] = partial(apply, loads(scrape.recipe_text))
    handler = scrape.handler
    if isinstance(handler, str):
        from sitewalk.consumer.user_code import load_handler

        handler = load_handler(handler)
    plugins = options.fetch.plugins.for_consumers(options.fetch.transport, extractors.values())
    return ConsumerConfig(
        fetch=replace(options.fetch, plugins=plugins, private_files=options.has_credentials),
        rules=options.url_rules,
        parts=frozenset(parts & {*_KEPT, "markdown", "html"}),
        extractors=extractors,
        handler=None if handler is None else partial(call_handler, handler),
        time_limit=scrape.handler_timeout,
        handle_status=scrape.handle_status,
        parser=scrape.parser,
        max_links=scrape.max_links,
        obey_nofollow=scope.obey_nofollow,
        check_assets=scope.check_assets or options.archive.archive,
        detect_sitemaps=not scope.single_depth,
        skip_marked=scope.skip_marked,
        only_loaded=not scope.check_assets,
        content_by=scrape.content,
        robots_agent=options.pace.robots_agent,
        kept=kept,
        callbacks=tuple(filter(None, [options.login.logged_out])),
        in_process=options.run.in_process,
        archive=options.archive.archive,
        offline=options.archive.offline,
        download=options.archive.download,
        saves_files=options.archive.files is not None,
        max_file_size=options.archive.max_file_size,
    )
