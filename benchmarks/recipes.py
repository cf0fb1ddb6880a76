"""How well recipes are learned, kept and repaired, beside autoscraper and Scrapling.

    pip install autoscraper scrapling beautifulsoup4==4.12.3
    python benchmarks/recipes.py swde.jsonl.xz redesigns.jsonl.xz

Use an environment of its own: autoscraper finds nothing with a newer beautifulsoup4.

Each line of the first file is a detail page with its `site`, `html` and right `values`. Each line
of the second is a site's page before and after a redesign (`old`, `new`), and perhaps a `sibling`.
"""

from __future__ import annotations

import argparse
import json
import lzma
import re
import time
from collections import Counter
from datetime import date
from decimal import Decimal
from importlib.util import find_spec
from statistics import fmean

from sitewalk import recipes
from sitewalk.errors import SitewalkError
from sitewalk.extract.document import Document
from sitewalk.recipes.locators import split_css


def url(n):
    return f"http://site.test/{n}"


def documents(htmls):
    base = '<base href="http://elsewhere.invalid/">'
    return [Document(url(n), base + html) for n, html in enumerate(htmls)]


def first_rows(recipe, pages):
    found = (recipes.join(recipe, recipes.apply(recipe, page)) for page in pages)
    return [next(rows, {}) for rows in found]


class Sitewalk:
    """A tool learns from an example, and then reads pages, or returns None to refuse."""

    def learn(self, htmls, example):
        pages = documents(htmls)
        self.saved = recipes.dumps(recipes.learn(pages, example, len(pages)).recipe)

    def read(self, htmls):
        pages = documents(htmls)
        try:
            self.recipe = recipes.repair(recipes.loads(self.saved), pages, (), len(pages)).recipe
        except recipes.UnsureError as error:
            self.recipe = error
            return None
        return first_rows(self.recipe, pages)


class Autoscraper:
    def learn(self, htmls, example):
        from autoscraper import AutoScraper

        self.scraper = AutoScraper()
        self.scraper.build(html=htmls[0], wanted_dict={k: [v] for k, v in example.items()})

    def read(self, htmls):
        try:
            found = [self.scraper.get_result_exact(html=h, group_by_alias=True) for h in htmls]
        except ValueError as error:  # a loud failure counts as a refusal
            self.recipe = error
            return None
        return [{name: values[0] for name, values in each.items() if values} for each in found]


class Scrapling:
    """Its generated selector for the example's element, and its relocation where that fails."""

    def learn(self, htmls, example):
        from scrapling.core.utils import _StorageTools
        from scrapling.parser import Selector

        page = Selector(htmls[0])
        self.fields = {}
        for name, value in example.items():
            holders = [e for e in page.css("body *") if plain(e.get_all_text()) == plain(value)]
            if element := page.find_by_text(value) or (holders and holders[0]):
                saved = _StorageTools.element_to_dict(element._root)
                self.fields[name] = element.generate_css_selector, saved

    def read(self, htmls):
        from scrapling.parser import Selector

        return [self.row(Selector(html)) for html in htmls]

    def row(self, page):
        row = {}
        for name, (css, saved) in self.fields.items():
            try:
                found = page.css(css)
            except SyntaxError:  # it generates some selectors that it cannot parse
                found = []
            if found := found or page.relocate(saved, selector_type=True):
                row[name] = str(found[0].get_all_text(" "))
        return row


def plain(text):
    return "".join(text.split()).strip(":,|")


def is_right(value, labels):
    return value is not None and any(is_equal(value, label) for label in labels)


def is_equal(value, label):
    if isinstance(value, int | Decimal):
        number = re.fullmatch(r"\D*?(\d[\d,]*(?:\.\d+)?)\D*", label)
        return bool(number) and Decimal(number[1].replace(",", "")) == value
    if isinstance(value, date):
        forms = ("%m-%d-%Y", "%m/%d/%Y", "%B %d, %Y", "%b %d, %Y", "%Y-%m-%d")
        return any(unpadded(value.strftime(form)) == unpadded(label) for form in forms)
    return plain(value) == plain(label)


def unpadded(text):
    return re.sub(r"\b0", "", text)


def example_of(page):
    return {name: labels[0] for name, labels in page["values"].items() if labels}


def f1(name, rows, pages, log):
    given = [(row[name], page) for row, page in zip(rows, pages, strict=True) if row.get(name)]
    right = sum(is_right(value, page["values"][name]) for value, page in given)
    for row, page in zip(rows, pages, strict=True):
        labels = page["values"][name]
        if (labels or row.get(name)) and not is_right(row.get(name), labels):
            log(page["site"], name, repr(row.get(name))[:80], labels)
    return 2 * right / max(len(given) + sum(bool(page["values"][name]) for page in pages), 1)


def one_example(tool, sites, log):
    """Return the mean F1 of the fields, and that with each page at its neighbour's URL."""
    scores = []
    moved_scores = []
    for pages in sites:
        example = example_of(pages[0])
        htmls = [page["html"] for page in pages]
        tool.learn(htmls, example)
        rows = tool.read(htmls) or [{}] * len(pages)
        scores += [f1(name, rows[1:], pages[1:], log) for name in example]
        moved = tool.read([*htmls[1:], htmls[0]])
        if moved is None:
            log(pages[0]["site"], tool.recipe)
        moved = moved or [{}] * len(pages)
        moved_scores += [f1(name, moved[:-1], pages[1:], lambda *_: None) for name in example]
    return f"{fmean(scores):.3f}", f"{fmean(moved_scores):.3f}"


def no_example(sites, log):
    found = []
    widths = []
    for pages in sites:
        read = documents(page["html"] for page in pages)
        recipe = recipes.learn(read, None, len(read)).recipe
        rows = first_rows(recipe, read)
        widths.append(len(recipe.types) - 1)
        log(pages[0]["site"], *recipe.fields)
        for name in pages[0]["values"]:
            pairs = [(r, p["values"][name]) for r, p in zip(rows, pages, strict=True)]
            pairs = [(row, labels) for row, labels in pairs if labels]
            best = max(sum(is_right(r.get(c), ls) for r, ls in pairs) for c in recipe.types)
            found.append(recipe.listing is None and best >= 0.8 * len(pairs))
            if not found[-1]:
                log("   missed", name, best, pairs[0][1])
    return f"{fmean(found):.3f} in {fmean(widths):.0f} columns"


def outcome(tool, site, pages, log):
    rows = tool.read([page["html"] for page in pages])
    if rows is None:
        log(site["site"], "refused:", tool.recipe)
        return "refused"
    for row, page in zip(rows, pages, strict=True):
        for name in example_of(site["old"]):
            if not is_right(row.get(name), page["values"][name]):
                log(site["site"], "WRONG", name, repr(row.get(name))[:150], page["values"][name])
                return "wrong"
    return "repaired"


def redesigns(tool, sites, log):
    """Return the shares repaired and silently wrong, of all sites and of those with a sibling."""
    outcomes = []
    strangers = []
    for site in sites:
        try:
            tool.learn([site["old"]["html"]], example_of(site["old"]))
        except (SitewalkError, ValueError) as error:  # autoscraper raises on some markup
            log(site["site"], "not learned:", error)
            outcomes.append("refused")
            continue
        pages = [site["new"], site["sibling"]] if site["sibling"] else [site["new"]]
        outcomes.append(outcome(tool, site, pages, log))
        if site["sibling"]:
            strangers.append(outcome(tool, site, [site["sibling"]], lambda *_: None))
    hard = [each for each, site in zip(outcomes, sites, strict=True) if site["sibling"]]
    return shares(outcomes), shares(hard), f"{strangers.count('wrong') / len(strangers):.0%}"


def shares(outcomes):
    counts = Counter(outcomes)
    return f"{counts['repaired'] / len(outcomes):.0%}; {counts['wrong'] / len(outcomes):.0%}"


def cpu_ratio(sites):
    """Return the CPU to parse pages and apply a recipe, over that to run the same selectors."""
    ours = theirs = 0.0
    for pages in sites:
        htmls = [page["html"] for page in pages]
        recipe = recipes.learn(documents(htmls), example_of(pages[0]), len(htmls)).recipe
        selectors = [split_css(field.css)[1] for field in recipe.fields.values() if field.css]
        start = time.process_time()
        first_rows(recipe, documents(htmls * 5))
        middle = time.process_time()
        for page in documents(htmls * 5):
            [found.text for css in selectors if (found := page.doc.select_one(css))]
        ours += middle - start
        theirs += time.process_time() - middle
    return f"{ours / theirs:.2f}"


def read_lines(path):
    with lzma.open(path) as lines:
        return [json.loads(line) for line in lines]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("pages")
    parser.add_argument("redesigns")
    parser.add_argument("--only", choices=["example", "columns", "redesigns", "cpu"])
    parser.add_argument("--verbose", action="store_true", help="show each mistake of sitewalk's")
    args = parser.parse_args()
    by_site = {}
    for page in read_lines(args.pages):
        by_site.setdefault(page["site"], []).append(page)
    sites = list(by_site.values())
    peers = [tool for tool in (Autoscraper, Scrapling) if find_spec(tool.__name__.lower())]
    table = {}
    for tool in [Sitewalk, *peers]:
        log = print if args.verbose and tool is Sitewalk else lambda *_: None
        results = table[tool.__name__] = {}
        if args.only in (None, "example"):
            names = ("One example, F1", "The saved recipe on new values, F1")
            results.update(zip(names, one_example(tool(), sites, log), strict=True))
        if args.only in (None, "columns") and tool is Sitewalk:
            results["No example: fields found"] = no_example(sites, log)
        if args.only in (None, "redesigns"):
            names = (
                "Redesigns: repaired; silently wrong",
                "The same, where a second page is read too",
                "A redesign with no known value left: silently wrong",
            )
            results.update(
                zip(names, redesigns(tool(), read_lines(args.redesigns), log), strict=True)
            )
        if args.only in (None, "cpu") and tool is Sitewalk:
            results["CPU, over that of the bare selectors"] = cpu_ratio(sites)
    print("| Measure |", " | ".join(table), "|\n|---|" + "--:|" * len(table))
    for measure in table["Sitewalk"]:
        print(f"| {measure} |", " | ".join(each.get(measure, "") for each in table.values()), "|")


if __name__ == "__main__":
    main()
