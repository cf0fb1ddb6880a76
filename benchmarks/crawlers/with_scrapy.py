"""Scrape the shop into items.json, or only list a site's pages. Arguments: URL JOB."""

import sys

from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.linkextractors import LinkExtractor

url, job = sys.argv[1:]


class Seeded(Spider):
    async def start(self):
        yield Request(url)  # unlike `start_urls`, this is not fetched again when it is linked


class Shop(Seeded):
    name = "shop"

    def parse(self, response):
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
        yield from response.follow_all(dict.fromkeys(response.css("a::attr(href)").getall()))


class Links(Seeded):
    name = "links"
    extractor = LinkExtractor(allow=r"^https?://127\.0\.0\.1:")

    def parse(self, response):
        yield {"url": response.url}
        urls = (link.url.partition("#")[0] for link in self.extractor.extract_links(response))
        yield from response.follow_all(dict.fromkeys(urls))


settings = {"LOG_LEVEL": "WARNING", "FEEDS": {"items.json": {"format": "json"}}}
if job != "default-links":
    settings |= {
        "CONCURRENT_REQUESTS": 50,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 50,
        "DOWNLOAD_DELAY": 0,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }
process = CrawlerProcess(settings)
process.crawl(Shop if job == "shop" else Links)
process.start()
