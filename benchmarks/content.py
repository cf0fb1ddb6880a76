"""Main content and credits beside trafilatura's, on the sites that were held out of training.

    pip install trafilatura
    python -m scripts.train_content pages.jsonl.xz --hold-out --output held-out.json
    python benchmarks/content.py pages.jsonl.xz held-out.json

The file is the one that scripts/train_content.py takes, with `type`, `title`, `author` and `date`.
The shipped model has seen every site, so one that has not is scored in its place.
"""

from __future__ import annotations

import argparse
import time
from collections import Counter
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean

import msgspec
from labelled import HELD_OUT, fold_of, read_pages, score, words

from sitewalk.extract import model
from sitewalk.extract.content import content, main_text
from sitewalk.extract.document import Document


def ours(by):
    def document_of(page):
        document = Document(page["url"] or "http://example.test/", page["html"])
        document.content_by = by
        return document

    def credits(page):
        found = content(document_of(page))
        return found["headline"], found["byline"], found["published_time"]

    return lambda page: main_text(document_of(page)), credits


def theirs():
    import trafilatura

    def credits(page):
        found = trafilatura.extract_metadata(page["html"], page["url"])
        return found.title, found.author, found.date

    return lambda page: trafilatura.extract(page["html"], url=page["url"]) or "", credits


def matches(field, found, wanted):
    """The same words, or for a date the same day."""
    return (
        (found or "")[:10] == wanted[:10]
        if field == "date"
        else words(found or "") == words(wanted)
    )


def measure(pages, text_of, credits_of):
    text_of(pages[0])  # imports, and loading the model
    start = time.process_time()
    texts = [text_of(page) for page in pages]
    seconds = time.process_time() - start
    scores = [score(text, page["text"]) for text, page in zip(texts, pages, strict=True)]
    column = {}
    for kind, count in Counter(page["type"] for page in pages).most_common():
        own = [each[2] for each, page in zip(scores, pages, strict=True) if page["type"] == kind]
        column[f"F1, {kind} ({count})"] = f"{fmean(own):.3f}"
    for name, at in (("F1", 2), ("Precision", 0), ("Recall", 1)):
        column[f"{name}, all ({len(pages)})"] = f"{fmean(each[at] for each in scores):.3f}"
    column["Pages that lose half their text"] = f"{fmean(each[1] < 0.5 for each in scores):.1%}"
    column["CPU ms a page, to parse and get text"] = f"{1000 * seconds / len(pages):.1f}"
    credits = [credits_of(page) for page in pages]
    for at, field in enumerate(("title", "author", "date")):
        pairs = zip(credits, pages, strict=True)
        right = [matches(field, found[at], page[field]) for found, page in pairs if page[field]]
        column[f"Right {field} ({len(right)})"] = f"{fmean(right):.2f}"
    return column


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("model", type=Path, help="trained with --hold-out")
    args = parser.parse_args()
    held_out = msgspec.json.decode(args.model.read_bytes(), type=model.Model)
    model.shipped = lambda: held_out
    pages = [page for page in read_pages(args.pages) if fold_of(page) == HELD_OUT]
    tools = {"sitewalk": ours("model"), "`--content markup`": ours("markup")}
    if find_spec("trafilatura"):
        tools["trafilatura"] = theirs()
    else:
        print("trafilatura is not installed, so it is left out.\n")
    columns = {name: measure(pages, *tool) for name, tool in tools.items()}
    print("| |", " | ".join(columns), "|\n|---|" + "--:|" * len(columns))
    for row in columns["sitewalk"]:
        print("|", row, "|", " | ".join(column[row] for column in columns.values()), "|")


if __name__ == "__main__":
    main()
