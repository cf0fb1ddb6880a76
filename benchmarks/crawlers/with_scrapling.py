"""Scrape the shop into items.json with Scrapling's spider. Argument: URL."""

import json
import logging
import sys
from pathlib import Path

from scrapling.spiders import Spider


class Shop(Spider):
    name = "shop"
    start_urls = [sys.argv[1]]
    concurrent_requests = 50
    logging_level = logging.ERROR

    async def parse(self, response):
        products = [
            {
                "id": product.attrib["data-id"],
                "name": product.css(".name::text").get(),
                "price": product.css(".price::text").get(),
                "link": product.css("a::attr(href)").get(),
            }
            for product in response.css("li.product")
        ]
        yield {"title": response.css("title::text").get(), "products": products}
        for href in response.css("a::attr(href)").getall():
            yield response.follow(href)


Path("items.json").write_text(json.dumps(list(Shop().start().items)))
