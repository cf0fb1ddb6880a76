"""F1 of the `product` extractor's fields, on pages whose values are known.

    python benchmarks/products.py --labelled swde.jsonl.xz
    python benchmarks/products.py --shop http://localhost:8103/catalogue/ truth.json

Each line of a labelled file has `site`, `url`, `html` and `values`, which maps a field to its right
answers. For a site with no prices, it only counts those given. A shop's truth is a list of `title`,
`price`, `upc` and `stock`; it is crawled, and any page whose heading is no title must give null.
"""

from __future__ import annotations

import argparse
import json
import lzma
from collections import defaultdict
from pathlib import Path

from sitewalk import crawl
from sitewalk.extract.document import Document
from sitewalk.extract.money import amount_of
from sitewalk.extract.product import product


def labelled_pages(path):
    with lzma.open(path) as file:
        for page in map(json.loads, file):
            prices = [amount_of(text, ".") for text in page["values"].get("price", [])]
            truth = {"price": [float(price) for price in prices if price]}
            site = page["site"] if "price" in page["values"] else f"{page['site']} (no labels)"
            yield site, product(Document(page["url"], page["html"])), truth


def shop_pages(url, path):
    unseen = {each["title"]: each for each in json.loads(Path(path).read_text())}
    known = dict(unseen)
    options = {"extractors": ["seo", "product"], "exclude": ["*/reviews/*"], "max_pages": 400}
    for page in crawl(url, **options):
        if "seo" in page.data:
            title = page.data["seo"]["h1"]
            unseen.pop(title, None)
            yield "shop", page.data["product"], shop_truth(known.get(title))
    yield from (("shop", None, shop_truth(each)) for each in unseen.values())


def shop_truth(record):
    if record is None:
        return {"name": [], "price": [], "sku": [], "availability": []}
    return {
        "name": [record["title"]],
        "price": [float(record["price"])],
        "sku": [record["upc"]],
        "availability": ["InStock" if record["stock"] else "OutOfStock"],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--labelled")
    parser.add_argument("--shop", nargs=2, metavar=("URL", "TRUTH"))
    arguments = parser.parse_args()
    pages = list(labelled_pages(arguments.labelled)) if arguments.labelled else []
    if arguments.shop:
        pages += shop_pages(*arguments.shop)
    answers = defaultdict(list)
    for site, found, truth in pages:
        for field, values in truth.items():
            answers[site, field].append(((found or {}).get(field), values))
    print("| Site | Field | Pages | Known | Given | Right | F1 |\n|---|---|--:|--:|--:|--:|--:|")
    for (site, field), pairs in answers.items():
        known = sum(bool(values) for _, values in pairs)
        given = sum(value is not None for value, _ in pairs)
        right = sum(value in values for value, values in pairs)
        score = f"{2 * right / (known + given):.2f}" if known else ""
        print(f"| {site} | {field} | {len(pairs)} | {known} | {given} | {right} | {score} |")


if __name__ == "__main__":
    main()
