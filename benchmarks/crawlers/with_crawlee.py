"""Scrape the shop into items.json, with storage in memory, its fastest. Argument: URL."""

import asyncio
import sys

from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import ParselCrawler
from crawlee.storage_clients import MemoryStorageClient


async def listing(context):
    page = context.selector
    products = [
        {
            "id": product.attrib["data-id"],
            "name": product.css(".name::text").get(),
            "price": product.css(".price::text").get(),
            "link": product.css("a::attr(href)").get(),
        }
        for product in page.css("li.product")
    ]
    await context.push_data({"title": page.css("title::text").get(), "products": products})
    await context.enqueue_links()


async def main():
    crawler = ParselCrawler(
        request_handler=listing,
        concurrency_settings=ConcurrencySettings(
            min_concurrency=50, desired_concurrency=50, max_concurrency=50
        ),
        configuration=Configuration(log_level="WARNING"),
        storage_client=MemoryStorageClient(),
        use_session_pool=False,
    )
    await crawler.run([sys.argv[1]])
    await crawler.export_data("items.json")


asyncio.run(main())
