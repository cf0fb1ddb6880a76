"""Plug-ins' `on_item`. It runs in the producer, so that one plug-in sees every item of a crawl."""

from __future__ import annotations

import msgspec

from sitewalk.consumer.messages import Outcome, page_error
from sitewalk.errors import PluginError
from sitewalk.jsonable import encoded
from sitewalk.producer.core import Core, Feature
from sitewalk.registry import naming_plugin
from sitewalk.tasks import Task


class ItemHooks(Feature):
    """Passes each item through the plug-ins, before it is counted or stored."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        self._hooks = core.options.fetch.plugins.hooks("on_item")

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        return core.options.fetch.plugins.has("on_item")

    def amend(self, task: Task, outcome: Outcome) -> None:
        """Replace the items. If a hook raises, the page fails and keeps none, as with a handler."""
        items: list[tuple[str, str]] = []
        keys = {}
        try:
            for position, (dataset, text) in enumerate(outcome.record.items):
                result = self._passed_through(text)
                if result is None:
                    continue
                if position in outcome.item_keys:
                    keys[len(items)] = outcome.item_keys[position]
                items.append((dataset, result))
        except PluginError as error:
            outcome.record.error = page_error("plugin", str(error))
            items.clear()
            keys.clear()
        outcome.record.items = items
        outcome.item_keys = keys

    def _passed_through(self, text: str) -> str | None:
        """Return the item's JSON as the last hook left it, or None if one dropped it."""
        for hook in self._hooks:
            with naming_plugin(hook.plugin, "on_item"):
                item = hook.function(msgspec.json.decode(text))
                if item is None:
                    return None
                text = encoded(item).decode()
        return text
