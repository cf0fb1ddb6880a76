"""A real site: Debian's Python documentation."""

import shutil
import subprocess
from collections import Counter

import pytest

from sitewalk import Document
from sitewalk.extract.soup import find_links_with_soup
from tests.support.commands import rows, run
from tests.support.sites import folder


@pytest.mark.skipif(not shutil.which("wget"), reason="needs wget")
def test_we_crawl_the_same_pages_as_wget_each_once(serve, python_docs, loopback_only, tmp_path):
    theirs, ours = serve(folder(python_docs)), serve(folder(python_docs))
    wget = ["wget", "-q", "-r", "-l", "inf", "--follow-tags=a,area,frame,iframe"]
    subprocess.run([*wget, theirs("/index.html")], cwd=tmp_path)
    pages = rows(run("-l", ours("/index.html"), "-f", "jsonl").stdout)
    assert sorted(ours.paths) == sorted(set(theirs.paths))
    assert sorted(page["url"] for page in pages) == sorted(map(ours, ours.paths))
    statuses = Counter(page["status"] for page in pages)
    assert statuses[200] == sum(
        path.is_file() for path in (tmp_path / theirs.origin[7:]).rglob("*")
    )
    assert statuses[200] > 500


@pytest.mark.slow
@pytest.mark.parametrize("part", range(8))
def test_the_two_link_finders_agree(python_docs, part):
    paths = sorted(python_docs.rglob("*.html"))[part::8]
    assert len(paths) > 50
    for path in paths:
        document = Document(f"http://docs.test/{path.relative_to(python_docs)}", path.read_bytes())
        assert find_links_with_soup(document) == document.links, path
