"""How many of the Debian Reference's tables are read from its PDF as its HTML edition has them.

    python benchmarks/pdf_tables.py [FOLDER]

FOLDER has the files of Debian's debian-reference-en. Cells are compared by letters and digits.
"""

import re
import sys
from pathlib import Path

from bs4 import BeautifulSoup

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from sitewalk.extract.child_main import answer


def tables(html, selector):
    found = BeautifulSoup(html, "html.parser").select(selector)
    return [[cells(row) for row in table.find_all("tr")] for table in found]


def cells(row):
    texts = (re.sub(r"[\W_]", "", cell.get_text()) for cell in row.find_all(["td", "th"]))
    return tuple(text.lower() for text in texts if text)


def main(folder="/usr/share/debian-reference"):
    pages = (path.read_text(encoding="utf-8") for path in Path(folder).glob("*.en.html"))
    wanted = [table for html in pages for table in tables(html, "div.table-contents > table")]
    pdf = Path(folder, "debian-reference.en.pdf").read_bytes()
    read = tables(answer("pdf", pdf)["html"], "table")
    shares = [max(sum(row in each for row in rows) for each in read) / len(rows) for rows in wanted]
    print(f"{len(wanted)} tables in the HTML, and {len(read)} in the PDF")
    print(f"{sum(share >= 0.8 for share in shares)} have four fifths of their rows")
    print(f"{sum(rows in read for rows in wanted)} have every row")


if __name__ == "__main__":
    main(*sys.argv[1:])
