"""`export -f llms` writes a site's index and text, and such an index is a seed."""

import pytest
from markdown_it import MarkdownIt

from sitewalk import UsageError, crawl, export
from tests.support.commands import run
from tests.support.sites import Reply, links

NOINDEX = "<meta name=robots content=noindex>"


def page(title, description, text):
    return f'<title>{title}</title><meta name=description content="{description}"><main>{text}'


@pytest.fixture
def crawled(serve, tmp_path):
    inner = {
        "/docs/tea_(drink)": page("Tea [x](y) &lt;b&gt;", "How to\nbrew.", "<h1>Tea</h1><p>Boil."),
        "/docs/milk": page("Milk", "Shared.", "<p>Pour."),
        "/docs/milk?copy": page("Milk", "Shared.", "<p>Pour."),
        "/about": page("About", "Shared.", "<p>Two of us."),
        "/cart": NOINDEX + "<p>Empty.",
        "/gone": 404,
    }
    home = page("Cafe", "All about drinks.", f"<p>Welcome.</main><nav>{links(*inner)}</nav>")
    site = serve({"/": home, **inner})
    crawl(site.url, store=tmp_path / "a.db", bodies="markdown", in_process=True).run()
    return site, tmp_path / "a.db"


def test_the_index_lists_each_page_once_and_the_full_text_holds_it(crawled, tmp_path):
    site, store = crawled
    assert "Wrote 4 pages" in run("export", store, "-f", "llms", "-o", tmp_path / "out").stderr
    index = (tmp_path / "out/llms.txt").read_text("utf-8")
    assert index.replace(site.origin, "") == (
        "# Cafe\n\n> All about drinks.\n\n<!-- Written by sitewalk export -->\n\n"
        "## Pages\n\n- [Cafe](/): All about drinks.\n- [About](/about)\n\n"
        "## docs\n\n- [Milk](/docs/milk)\n"
        "- [Tea \\[x\\](y) \\<b\\>](/docs/tea_%28drink%29): How to brew.\n"
    )
    assert ">Tea [x](y) &lt;b&gt;</a>" in MarkdownIt().render(index)
    full = (tmp_path / "out/llms-full.txt").read_text("utf-8").replace(site.origin, "")
    assert full.split("\n---\n\n")[1:] == [
        "# Cafe\n\nSource: /\n\nWelcome.\n",
        "# About\n\nSource: /about\n\nTwo of us.\n",
        "# Milk\n\nSource: /docs/milk\n\nPour.\n",
        "# Tea\n\nSource: /docs/tea_%28drink%29\n\nBoil.\n",
    ]


def test_an_earlier_export_is_replaced_and_a_written_file_is_not(crawled, tmp_path):
    _, store = crawled
    out = tmp_path / "out"
    assert export(store, out, format="llms") == 4
    assert export(store, out, format="llms", url="/cart") == 1  # all that is chosen is noindex
    (out / "llms.txt").write_text("# Mine")
    with pytest.raises(UsageError, match="did not write"):
        export(store, out, format="llms")
    assert (out / "llms.txt").read_text() == "# Mine"
    with pytest.raises(UsageError, match="no page to list"):
        export(store, tmp_path / "none", format="llms", status=404)
    with pytest.raises(UsageError, match="name a folder"):
        export(store, format="llms")


def test_a_sites_own_index_is_a_seed(serve):
    plain = {"Content-Type": "text/plain"}
    index = "# Cafe\n\n## Docs\n\n- [Tea](/tea.md): Brewing\n- [Milk](milk)\n"
    pages = {"/tea.md": Reply("# Tea", 200, plain), "/docs/milk": "<title>Milk</title>"}
    site = serve({"/docs/llms.txt": Reply(index, 200, plain), **pages})
    titles = {each.title for each in crawl(site("/docs/llms.txt"), in_process=True)}
    assert titles == {"Cafe", "Tea", "Milk"}


def test_the_seed_speaks_for_the_site_though_another_url_is_shorter(serve, tmp_path):
    site = serve({"/wiki/Main": page("Wiki", "", links("/a")), "/a": page("A", "", "Text")})
    crawl(site("/wiki/Main"), store=tmp_path / "a.db", bodies="markdown", in_process=True).run()
    assert export(tmp_path / "a.db", tmp_path / "out", format="llms") == 2
    assert (tmp_path / "out/llms.txt").read_text().startswith("# Wiki\n")
