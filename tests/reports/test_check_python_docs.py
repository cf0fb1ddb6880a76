"""The link check on real documentation, with faults planted in a copy of it."""

import shutil
from html.parser import HTMLParser
from urllib.parse import unquote, urljoin, urlsplit

import pytest

from sitewalk import check
from tests.support.sites import folder, redirect

PLANTED = [
    ("tutorial/index.html", '<a href="../nowhere.html">One</a>', "/nowhere.html"),
    ("library/os.html", '<a href="/nowhere.html">Two</a>', "/nowhere.html"),
    ("faq/general.html", '<a href="../nowhere.html#x">Three</a>', "/nowhere.html"),
    ("library/re.html", '<a href="os.html#os.nothing">Four</a>', "/library/os.html#os.nothing"),
    ("glossary.html", '<a href="#term-nothing">Five</a>', "/glossary.html#term-nothing"),
    ("howto/logging.html", '<a href="/moved">Six</a>', "/moved"),
    ("library/json.html", '<img src="../_images/lost.png">', "/_images/lost.png"),
    ("using/unix.html", '<img srcset="../_static/py.svg 1x, big.png 2x">', "/using/big.png"),
    ("reference/index.html", '<script src="lost.js"></script>', "/reference/lost.js"),
    ("c-api/list.html", '<link rel="stylesheet" href="/lost.css">', "/lost.css"),
]


class Anchors(HTMLParser):
    """A second opinion, from another parser, on the faults that the docs came with."""

    def __init__(self, path):
        super().__init__()
        self.names = set()
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.names.update(value for name, value in attributes if name in ("id", "name"))


def is_really_broken(root, url):
    parts = urlsplit(url)
    file = root / unquote(parts.path).lstrip("/")
    if not file.is_file():
        return not (file / "index.html").is_file()
    return bool(parts.fragment) and unquote(parts.fragment) not in Anchors(file).names


@pytest.mark.slow
def test_every_planted_fault_is_reported_with_its_source_and_nothing_false_is(
    loopback_only, python_docs, serve, tmp_path
):
    root = shutil.copytree(python_docs, tmp_path / "html", ignore_dangling_symlinks=True)
    site = serve({**folder(root), "/moved": redirect("/moved-away.html", 301)})
    expected = {}
    for page, markup, target in PLANTED:
        before, end, after = (root / page).read_text("utf-8").rpartition("</body>")
        (root / page).write_text(before + markup + end + after, "utf-8")
        expected.setdefault(site(target), set()).add((site(f"/{page}"), before.count("\n") + 1))

    report = check(site.url, external=False, workers=2)

    found = {each.url: {(s.page, s.line) for s in each.sources} for each in report.broken}
    assert {url: found.get(url) for url in expected} == expected
    assert [url for url in found if not is_really_broken(root, url)] == []
    assert not is_really_broken(root, urljoin(site.url, "library/os.html#os.getcwd"))
    assert (report.unverified, report.incomplete) == ([], [])
    assert report.pages > 500
