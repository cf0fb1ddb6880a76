"""One handler for each label."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from sitewalk.config.checks import check_handler
from sitewalk.errors import UsageError

if TYPE_CHECKING:
    from sitewalk.engine.context import Context

Handler = Callable[["Context"], object]
H = TypeVar("H", bound=Handler)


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
            function(ctx)
        handler = self._handlers.get(ctx.label) or self._handlers.get(None)
        if handler is None:
            ctx.fail(f"the router has no handler for the label {ctx.label!r}, and no default")
        handler(ctx)

    def _add(self, label: str | None, function: H) -> H:
        if label in self._handlers:
            raise UsageError(f"the router already has a handler for {label or 'the default'}")
        self._handlers[label] = _checked(function)
        return function


def _checked(function: Handler) -> Handler:
    try:
        return check_handler(function)
    except ValueError as error:
        raise UsageError(f"a handler must be {error}") from None
