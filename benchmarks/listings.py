"""How well the records of real software's listings are found, by what its database holds.

    python benchmarks/listings.py --shop URL truth.json --gitea URL gitea.db \\
        --mediawiki URL wiki.sqlite --wordpress URL mysql.sock

Each URL is a listing on this machine: a django-oscar catalogue, a repository's issues, a category
and a blog. The shop's truth is a list of each product's `title` and `price`. Each site is learned
from its URL alone, and from one example. Pages are then read until every record could be seen.
"""

from __future__ import annotations

import argparse
import json
import sqlite3
import subprocess
from contextlib import closing
from datetime import date
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

import requests

from sitewalk import recipes
from sitewalk.extract.document import Document

PAGERS = 'a[rel=next], .pagination a, .pager a, [class*=pagination] a, a[href*="state=closed"]'
MAX_LISTINGS = 40


def query(path, sql, *values):
    with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as db:
        return db.execute(sql, values).fetchall()


def shop(url, path):
    products = json.loads(Path(path).read_text(encoding="utf-8"))
    return [{"name": each["title"], "price": Decimal(each["price"])} for each in products]


def gitea(url, path):
    sql = "SELECT i.name FROM issue i JOIN repository r ON r.id = i.repo_id WHERE r.name = ?"
    return [{"name": name} for (name,) in query(path, sql, urlsplit(url).path.split("/")[2])]


def mediawiki(url, path):
    sql = "SELECT page_title FROM page JOIN categorylinks ON cl_from = page_id WHERE cl_to = ?"
    titles = query(path, sql, unquote(url.rpartition(":")[2]))
    return [{"name": title.replace("_", " ")} for (title,) in titles]


def wordpress(url, socket):
    sql = "SELECT post_title, DATE(post_date) FROM wp_posts WHERE post_type = 'post'"
    command = ["mysql", "-NS", socket, "wp", "-e", f"{sql} AND post_status = 'publish'"]
    lines = subprocess.check_output(command, text=True).splitlines()
    return [dict(zip(("name", "date"), line.split("\t"), strict=True)) for line in lines]


class Site:
    def __init__(self, url):
        self.url = url
        self.pages = {}

    def get(self, urls):
        for url in urls:
            if url not in self.pages and urlsplit(url).netloc == urlsplit(self.url).netloc:
                response = requests.get(url, timeout=60, allow_redirects=False)
                is_page = response.status_code == 200
                self.pages[url] = Document(url, response.content) if is_page else None
        return [page for url in urls if (page := self.pages.get(url)) and page.is_html]

    def samples(self):
        pages = self.get([self.url])
        asked = {self.url}
        while urls := recipes.wanted_samples(pages, asked):
            asked.update(urls)
            pages += self.get(urls)
        return pages

    def listings(self):
        urls = [self.url]
        for url in urls:
            for page in self.get([url]):
                found = (urljoin(url, a.attr("href") or "") for a in page.doc.select(PAGERS))
                urls += [each for each in dict.fromkeys(found) if each not in urls]
            del urls[MAX_LISTINGS:]
        return self.get(urls)

    def rows(self, recipe):
        """Read the listings and the other sample pages, and then the detail pages."""
        pages = [*self.listings(), *self.samples()]
        if recipe.detail and recipe.listing:
            pages += self.get([each.url for page in pages for each in recipes.apply(recipe, page)])
        elif recipe.detail:
            pages += self.get([url for page in self.listings() for url in page.followed_urls])
        records = (each for page in pages for each in recipes.apply(recipe, page))
        return list(recipes.join(recipe, records))


def comparable(value):
    return value.isoformat()[:10] if isinstance(value, date) else value


def score(site, truth, example):
    """Return the rows with every field right, of all rows."""
    try:
        rows = site.rows(recipes.learn(site.samples(), example).recipe)
    except recipes.UnsureError:
        return "refused"
    wanted = {tuple(each.values()) for each in truth}
    found = {tuple(comparable(row.get(name)) for name in truth[0]) for row in rows}
    return f"{len(found & wanted)} of {len(rows)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    readers = (shop, gitea, mediawiki, wordpress)
    for reader in readers:
        parser.add_argument(f"--{reader.__name__}", nargs=2, metavar=("URL", "TRUTH"))
    args = parser.parse_args()
    print("| Site | Records | Right rows, no example | One example |\n|---|--:|--:|--:|")
    for reader in readers:
        if given := getattr(args, reader.__name__):
            site = Site(given[0])
            truth = reader(*given)
            texts = {text.strip() for text in site.get([site.url])[0].doc.strings}
            shown = next(each for each in truth if each["name"] in texts)
            example = {name: str(value) for name, value in shown.items()}
            scores = [score(site, truth, each) for each in (None, example)]
            print(f"| {reader.__name__} | {len(truth)} |", " | ".join(scores), "|", flush=True)


if __name__ == "__main__":
    main()
