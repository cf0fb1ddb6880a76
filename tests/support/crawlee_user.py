"""A program that uses the real Crawlee on CRAWLEE_STORAGE_DIR, and prints what it found there.

crawlee_user.py MOST_REQUESTS [SEED]
"""

import asyncio
import json
import re
import sys
from urllib.parse import urljoin

from crawlee import ConcurrencySettings, Request
from crawlee.crawlers import HttpCrawler
from crawlee.storages import Dataset, KeyValueStore


async def main(most, seeds):
    crawler = HttpCrawler(
        max_requests_per_crawl=most,
        max_request_retries=0,
        concurrency_settings=ConcurrencySettings(max_concurrency=1, desired_concurrency=1),
    )
    values, named = await KeyValueStore.open(), await Dataset.open(name="prices")

    @crawler.router.default_handler
    async def handle(ctx):
        request = ctx.request
        item = {"url": request.url, "label": request.label, "n": request.user_data.get("n")}
        await ctx.push_data(item)
        hrefs = re.findall('href="(.*?)"', (await ctx.http_response.read()).decode())
        urls = [urljoin(request.url, href) for href in hrefs]
        await ctx.add_requests(
            [Request.from_url(url, label="detail", user_data={"n": 1}) for url in urls]
        )
        if request.url in seeds:
            post = {"method": "POST", "payload": "q=é", "use_extended_unique_key": True}
            await ctx.add_requests(
                [
                    Request.from_url(request.url + "form", headers={"X-Own": "yes"}, **post),
                    Request.from_url(request.url + "c", unique_key="again", label="twice"),
                ]
            )
            await named.push_data({"price": 1.5})
            for key, value in {"a/b": {"é": 1}, "text": "é", "raw": b"\xff", "no": None}.items():
                await values.set_value(key, value)

    await crawler.run(seeds)
    found = {
        "items": (await crawler.get_data()).items,
        "prices": (await named.get_data()).items,
        "values": [repr(await values.get_value(key, "?")) for key in ("a/b", "text", "raw")],
    }
    print(json.dumps(found))


if __name__ == "__main__":
    asyncio.run(main(int(sys.argv[1]), sys.argv[2:]))
