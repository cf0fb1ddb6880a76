import sys

from sitewalk import Document, crawl


def price(page: Document) -> int | None:
    element = page.doc.select_one(".price")
    return int(element.text) if element else None


for page in crawl(sys.argv[1], extractors=["seo", price]):
    if page.data.get("price"):
        print(page.data["seo"]["h1"], page.data["price"])
