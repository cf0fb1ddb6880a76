#!/usr/bin/env python3
"""A multiprocess producer/consumer web crawler.

    python crawler.py -l https://example.com

Everything that the sitewalk package exports can be imported from here too:

    from crawler import crawl

The producer's loop is in sitewalk/producer/loop.py, and a consumer's in sitewalk/consumer/loop.py.
"""

from typing import TYPE_CHECKING

import sitewalk

if TYPE_CHECKING:
    from sitewalk import *  # noqa: F403
else:
    __all__ = sitewalk.__all__

    def __getattr__(name: str) -> object:
        return getattr(sitewalk, name)


if __name__ == "__main__":
    from sitewalk.cli.main import main

    raise SystemExit(main())
