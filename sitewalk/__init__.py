"""sitewalk: a web crawler that loses nothing.

    for page in crawl("https://example.com", max_depth=2):
        print(page.status, page.url, page.title)

Each name is imported when it is first used, so that the command line starts quickly.
"""

from __future__ import annotations

import importlib
from typing import Any

from sitewalk.names import HOMES
from sitewalk.version import __version__

_HOME_OF = {name: module for module, names in HOMES.items() for name in names}
__all__ = ["__version__", *_HOME_OF]


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'sitewalk' has no attribute {name!r}")
    value = globals()[name] = getattr(importlib.import_module(f"sitewalk.{_HOME_OF[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted(__all__)
