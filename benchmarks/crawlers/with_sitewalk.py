"""Scrape the shop into shop.db. Arguments: URL TRANSPORT CONCURRENCY [WORKERS]."""

import os
import sys

from sitewalk import crawl


def listing(ctx):
    products = [
        {
            "id": product.attr("data-id"),
            "name": product.select_one(".name").text,
            "price": product.select_one(".price").text,
            "link": product.select_one("a").attr("href"),
        }
        for product in ctx.doc.select("li.product")
    ]
    ctx.push_data({"title": ctx.title, "products": products})
    ctx.enqueue_links()


url, transport, concurrency, *workers = sys.argv[1:]
crawl(
    url,
    handler=listing,
    extractors=[],
    store="shop.db",
    transport=transport,
    ca_file=os.environ.get("SITEWALK_CA_FILE"),
    concurrency=int(concurrency),
    per_host=int(concurrency),
    min_concurrency=int(concurrency),
    **({"workers": int(workers[0])} if workers else {}),
).run()
