"""Calling handlers: one for each label."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Callable, Coroutine, Generator, Iterator, Mapping
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, TypeVar

from sitewalk.config.checks import check_handler
from sitewalk.errors import UsageError
from sitewalk.records import Link, Request

if TYPE_CHECKING:
    from sitewalk.consumer.context import Context

Handler = Callable[["Context"], object]
H = TypeVar("H", bound=Handler)

_LOST = (Mapping, Request, Generator, AsyncGenerator, Coroutine)
"""Other frameworks take items and requests from what a handler returns."""


class Router:
    """A handler that runs its middleware, in order, and then the handler of the page's label."""

    def __init__(self) -> None:
        self._handlers: dict[str | None, Handler] = {}
        self._middleware: list[Handler] = []

    def handler(self, label: str) -> Callable[[H], H]:
        """Decorates the handler for pages enqueued with this label."""
        if not isinstance(label, str):
            raise UsageError('write @router.handler("label"), or @router.default')
        return lambda function: self._add(label, function)

    def default(self, function: H) -> H:
        """Decorates the handler for pages with no label, or one that has no handler."""
        return self._add(None, function)

    def middleware(self, function: H) -> H:
        """Decorates a function that runs before every handler. It may steer, as a handler may."""
        self._middleware.append(_checked(function))
        return function

    def __call__(self, ctx: Context) -> None:
        for function in self._middleware:
            call_handler(function, ctx)
        handler = self._handlers.get(ctx.label) or self._handlers.get(None)
        if handler is None:
            ctx.fail(f"the router has no handler for the label {ctx.label!r}, and no default")
        call_handler(handler, ctx)

    def _add(self, label: str | None, function: H) -> H:
        if label in self._handlers:
            raise UsageError(f"the router already has a handler for {label or 'the default'}")
        self._handlers[label] = _checked(function)
        return function


def call_handler(handler: Handler, ctx: Context) -> None:
    """Run a handler to its end. It may be async, and may yield items and Requests."""
    result = handler(ctx)
    if isinstance(result, Coroutine | AsyncGenerator):
        from sitewalk.consumer.awaiting import awaited

        if isinstance(result, AsyncGenerator):
            result = _take_async(result, ctx)
        result = awaited(result)
    if isinstance(result, Generator):
        for each in result:
            _take(each, ctx)
        return
    first = result[0] if isinstance(result, list | tuple) and result else result
    if isinstance(first, _LOST) or is_dataclass(first):
        name = getattr(handler, "__name__", type(handler).__name__)
        raise UsageError(
            f"the handler {name} returned a {type(result).__name__}, which would be lost: "
            "yield it, or call ctx.push_data or ctx.enqueue"
        )


def _take(yielded: object, ctx: Context) -> None:
    """Queue a Request or a Link, and save anything else as an item."""
    if isinstance(yielded, Request | Link):
        ctx.enqueue(yielded)
    elif isinstance(yielded, str | bytes):
        raise UsageError("a handler yielded text: yield Request(url) to follow it, or a dict")
    elif isinstance(yielded, list | Iterator):
        for each in yielded:
            _take(each, ctx)
    elif yielded is not None:
        ctx.push_data(yielded)


async def _take_async(results: AsyncGenerator[object, None], ctx: Context) -> None:
    async for each in results:
        _take(each, ctx)


def _checked(function: Handler) -> Handler:
    try:
        return check_handler(function)
    except ValueError as error:
        raise UsageError(f"a handler must be {error}") from None
