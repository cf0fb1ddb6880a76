"""Render a site and print each page's heading, with storage in memory. Arguments: URL, tabs."""

import asyncio
import json
import re
import shutil
import sys

from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import PlaywrightCrawler
from crawlee.storage_clients import MemoryStorageClient


async def read(context):
    print(json.dumps({"data": {"h": await context.page.text_content("article h1")}}))
    await context.enqueue_links(exclude=[re.compile(r".*\?")])


async def main():
    tabs = int(sys.argv[2])
    crawler = PlaywrightCrawler(
        request_handler=read,
        browser_launch_options={
            "executable_path": shutil.which("chromium"),
            "chromium_sandbox": False,
        },
        fingerprint_generator=None,
        concurrency_settings=ConcurrencySettings(
            min_concurrency=tabs, desired_concurrency=tabs, max_concurrency=tabs
        ),
        configuration=Configuration(log_level="WARNING"),
        storage_client=MemoryStorageClient(),
        use_session_pool=False,
    )
    await crawler.run([sys.argv[1]])


asyncio.run(main())
