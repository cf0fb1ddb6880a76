"""What consumers are to do with each page. Nothing is extracted that no output uses."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from sitewalk.config.fetching import FetchOptions
from sitewalk.consumer.router import call_handler
from sitewalk.extract.registry import DETAILS
from sitewalk.standards.urls import UrlRules

if TYPE_CHECKING:
    from sitewalk.config.options import Options

_KEPT = ("links", "edges", "assets", "headers", "text")


@dataclass(frozen=True)
class ConsumerConfig:
    """All that a consumer is told, once, when it starts."""

    fetch: FetchOptions = field(default_factory=FetchOptions)
    rules: UrlRules = field(default_factory=UrlRules)
    parts: frozenset[str] = frozenset()
    """What goes in a record: links, edges, assets (with anchors), headers, text, markdown, html."""
    extractors: dict[str, Any] = field(default_factory=dict)
    """By name: a function, or the name of a built-in one."""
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
    format_1_fingerprints: bool = False
    robots_agent: str = "sitewalk"
    kept: bool = False
    has_account: bool = False
    login_names: tuple[str, ...] = ()
    """Of the login's fields. Their values stay in the producer."""
    login_proof: str | None = None
    logged_out: Callable[..., object] | None = None
    in_process: bool = False
    archive: bool = False
    cache: bool = False
    offline: bool = False
    download: tuple[str, ...] = ()
    max_file_size: int = 0
    parts_folder: str | None = None
    """Where downloads stand until they are committed."""

    @property
    def captures(self) -> bool:
        return self.archive or self.cache

    @property
    def runs_user_code(self) -> bool:
        return any(map(callable, (self.handler, self.logged_out, *self.extractors.values())))

    @property
    def ships_user_code(self) -> bool:
        """A transport of the user's own travels with it too."""
        own_fetching = self.fetch.interact or not isinstance(self.fetch.transport, str)
        return (self.runs_user_code or bool(own_fetching)) and not self.in_process

    @property
    def contents(self) -> frozenset[str]:
        """Its parts and its extractors, in the words that a store's `contents` note uses."""
        names = self.parts | {f"data:{name}" for name in self.extractors}
        return names | {"responses"} if self.archive else names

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
    """`needs` are the parts that the output or the caller reads."""
    scrape, scope = options.scrape, options.scope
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
    handler = scrape.handler
    if isinstance(handler, str):
        from sitewalk.consumer.user_code import load_handler

        handler = load_handler(handler)
    return ConsumerConfig(
        options.fetch,
        UrlRules(scope.fold_slash, scope.keep_params, scope.ignore_param),
        frozenset(parts & {*_KEPT, "markdown", "html"}),
        extractors,
        None if handler is None else partial(call_handler, handler),
        scrape.handler_timeout,
        scrape.handle_status,
        scrape.parser,
        scrape.max_links,
        scope.obey_nofollow,
        scope.check_assets or options.archive.archive,
        not scope.single_depth,
        scope.skip_marked,
        only_loaded=not scope.check_assets,
        content_by=scrape.content,
        kept=kept,
        has_account=options.login.has_account,
        login_names=tuple(options.login.login_field),
        login_proof=options.login.login_proof,
        logged_out=options.login.logged_out,
        in_process=options.run.in_process,
        archive=options.archive.archive,
        cache=options.archive.cache is not None,
        offline=options.archive.offline,
        download=options.archive.download,
        max_file_size=options.archive.max_file_size,
        robots_agent=options.pace.robots_agent,
    )
