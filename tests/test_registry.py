"""The registry of parts, and the loading of the plug-ins that add to it."""

import pytest

from sitewalk import PluginError, UsageError
from sitewalk.plugins import Plugins


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def on_item(item:", "plug-in p.py failed in loading: SyntaxError"),
        ("raise SystemExit(4)", "plug-in p.py failed in loading: SystemExit"),
        ("def on_requests(request): ...", "plug-in p.py has none of on_request"),
        ("async def on_item(item): ...", "plug-in p.py: on_item must be a function"),
        ("def on_item(item): yield item", "plug-in p.py: on_item must be a function"),
    ],
)
def test_a_plugin_that_cannot_work_is_refused_by_name(tmp_path, source, message):
    (tmp_path / "p.py").write_text(source)
    plugins = Plugins.of(tmp_path / "p.py")
    with pytest.raises(UsageError, match=message):
        plugins.hooks("on_item")


def test_two_plugins_cannot_add_one_name():
    class First:
        def register(self, registry):
            registry.add_extractor("size", len)

    class Second(First):
        pass

    with pytest.raises(PluginError, match=r"Second failed in register: First has already added"):
        Plugins.of([First, Second]).registry  # noqa: B018
