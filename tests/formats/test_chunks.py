"""Chunks are valid, bounded and stable, and --changed-since writes only what changed."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sitewalk import UsageError, crawl, export
from sitewalk.formats.cutting import blocks_of, cut
from tests.support.commands import rows, run
from tests.support.pdfs import pdf, served
from tests.support.sites import Reply, folder, links

PARSER = MarkdownIt("commonmark").enable("table")
PARAGRAPHS = [f"Paragraph {n} says{' more' * (5 + n * 7 % 23)}." for n in range(60)]


def pieces(markdown, size):
    texts = [piece.text for piece in cut(blocks_of(markdown), size)]
    assert max(map(len, texts)) <= size
    return texts


def test_long_code_is_cut_into_whole_fences():
    lines = [f"  # call({n})" for n in range(100)]
    found = [PARSER.parse(text) for text in pieces("````py\n" + "\n".join(lines) + "\n````", 200)]
    assert {(token.type, token.info) for (token,) in found} == {("fence", "py")}
    assert "".join(token.content for (token,) in found).splitlines() == lines


def test_each_part_of_a_long_table_has_its_header():
    body = [f"| {n} | x\\|y |" for n in range(50)]
    texts = pieces("\n".join(["| A | B |", "| --- | --- |", *body]), 100)
    assert all(text.startswith("| A | B |\n| --- | --- |\n") for text in texts)
    assert [row for text in texts for row in text.split("\n")[2:]] == body


@pytest.mark.parametrize(("first", "rest"), [("- ", "  "), ("> ", "> ")])
def test_code_in_a_list_or_a_quotation_stays_fenced(first, rest):
    lines = ["```c", *(f"f({n});" for n in range(80)), "```"]
    found = [PARSER.parse(text) for text in pieces(first + f"\n{rest}".join(lines), 150)]
    code = "".join(each.content for tokens in found for each in tokens if each.type == "fence")
    assert code.splitlines() == lines[1:-1]


@pytest.mark.parametrize("term", ["`f{}(x)`", "`size_{}` (`integer`)", "**Step {}**", "*`name{}`*"])
def test_a_term_stays_with_its_definition(term):
    pairs = [f"{term.format(n)}\n\n{text}" for n, text in enumerate(PARAGRAPHS)]
    texts = pieces("\n\n".join(pairs), 300)
    assert [pair for pair in pairs if not any(pair in text for text in texts)] == []


WORDS = st.lists(st.sampled_from(["w1", "w22.", "`w3`", "[w4](u)"]), min_size=1, max_size=60)
FORMS = ["{}", "## {}", "- {}", "> {}", "```\n{}\n```", "| a | b |\n| - | - |\n| {} | c |"]


@given(
    st.lists(st.builds(str.format, st.sampled_from(FORMS), WORDS.map(" ".join)), min_size=1),
    st.integers(50, 400),
)
def test_cutting_loses_and_repeats_nothing(blocks, size):
    markdown = "\n\n".join(blocks)
    found = "".join(pieces(markdown, size))
    assert re.sub(r"[^w\d]", "", found) == re.sub(r"[^w\d]", "", markdown)


def test_an_edit_anywhere_in_a_long_section_changes_only_its_own_chunk():
    before = cut(blocks_of("\n\n".join(PARAGRAPHS)), 500)
    for edited in PARAGRAPHS:
        (own,) = (piece for piece in before if edited in piece.text)
        markdown = "\n\n".join(PARAGRAPHS).replace(edited, edited + " And then some." * 9)
        after = cut(blocks_of(markdown), 500)
        assert set(before) - set(after) <= {own}
        assert own.name in {piece.name for piece in after}


GUIDE = """<title>Guide</title><main><h1 id=top>Guide</h1>
    <section id=a><h2>Use <code>a_b</code></h2>
    <p>First.<h3>Deep</h3><p>Second.</section><h2 id="é b">Use <code>a_b</code></h2><p>Third."""


@pytest.mark.parametrize("bodies", ["markdown", "html"])
def test_a_chunk_has_its_place_and_duplicates_come_once(serve, new_store, tmp_path, bodies):
    manual = served(pdf(["# Otters", "", "They swim in rivers."], ["They dive."], title="Manual"))
    site = serve(
        {"/": links("/copy", "/g", "/m.pdf"), "/g": GUIDE, "/copy": GUIDE, "/m.pdf": manual}
    )
    store = new_store()
    crawl(site.url, store=store, bodies=bodies).run()
    export(store, tmp_path / "out", format="chunks")
    found = rows((tmp_path / "out").read_text("utf-8"))[1:]
    assert list(found[0]) == ["id", "url", "title", "headings", "text", "hash"]
    assert len({row["id"] for row in found}) == len(found)
    assert [(r["url"].removeprefix(site.origin), r["headings"], r["text"]) for r in found] == [
        ("/g#a", ["Guide", "Use a_b"], "# Guide\n\n## Use `a_b`\n\nFirst."),
        ("/g#a", ["Guide", "Use a_b", "Deep"], "### Deep\n\nSecond."),
        ("/g#%C3%A9%20b", ["Guide", "Use a_b"], "## Use `a_b`\n\nThird."),
        ("/m.pdf#page=1", ["Otters"], "# Otters\n\nThey swim in rivers."),
        ("/m.pdf#page=2", ["Otters"], "They dive."),
    ]


def test_a_store_with_only_text_gives_chunks_with_a_warning(serve, tmp_path):
    crawl(serve({"/": GUIDE}).url, store=tmp_path / "a.db").run()
    done = run("export", tmp_path / "a.db", "-f", "chunks")
    assert "--bodies markdown" in done.stderr
    assert rows(done.stdout)[1]["headings"] == ["Guide", "Use a_b", "Deep"]


@pytest.fixture
def two_crawls(serve, tmp_path):
    """One page is edited, one is new, one is gone, one is unlinked, one fails and hides another."""
    paths = ["/edited", "/gone/404", "/unlinked", "/down", "/hidden"]
    home = "<nav>{}</nav><main>Home</main>"
    site = serve({"/": home.format(links(*paths[:4])), **{path: f"At {path}" for path in paths}})
    site.pages |= {"/edited": GUIDE, "/down": links("/hidden")}
    crawl(site.url, store=tmp_path / "old.db", bodies="markdown").run()
    site.pages |= {"/": home.format(links("/edited", "/gone/404", "/down", "/new")), "/new": "New"}
    site.pages |= {"/edited": GUIDE.replace("Second", "2nd"), "/gone/404": 404, "/down": 500}
    crawl(site.url, store=tmp_path / "new.db", bodies="markdown", max_retries=0).run()
    return site, tmp_path / "old.db", tmp_path / "new.db"


def test_a_refresh_of_chunks_has_the_edits_and_only_proven_deletions(two_crawls):
    _, old, new = two_crawls
    before = {row["id"]: row["text"] for row in rows(run("export", old, "-f", "chunks").stdout)}
    done = run("export", new, "-f", "chunks", "--changed-since", old)
    found = {
        (before.get(row["id"]), row.get("text") or row["deleted"]) for row in rows(done.stdout)
    }
    assert found == {
        ("### Deep\n\nSecond.", "### Deep\n\n2nd."),
        (None, "New"),
        ("At /gone/404", True),
    }
    assert "nothing is deleted for 3 pages" in done.stderr  # /down may link to /unlinked


def test_a_refresh_of_markdown_removes_only_its_own_files(two_crawls, tmp_path):
    site, old, new = two_crawls
    export(old, tmp_path / "out", format="markdown")
    (host,) = (tmp_path / "out").iterdir()
    (host / "unlinked.md").write_text("Mine now")
    assert export(new, tmp_path / "out", format="markdown", changed_since=old) == 2
    names = "down edited hidden index new unlinked"
    assert sorted(path.stem for path in host.iterdir()) == names.split()
    assert "2nd" in (host / "edited.md").read_text()
    export(new, tmp_path / "urls", changed_since=new)
    assert (tmp_path / "urls").read_text() == ""
    export(new, tmp_path / "urls", changed_since=old, status=200)
    assert set((tmp_path / "urls").read_text().split()) == set(map(site, ["/", "/edited", "/new"]))


@pytest.mark.parametrize(
    "limit",
    [
        {"max_pages": 1},
        {"max_depth": 1},
        {"max_links": 1},
        {"max_pages_per_domain": 1},
        {"exclude": "/a"},
    ],
)
def test_a_crawl_that_saw_less_deletes_nothing(serve, tmp_path, limit):
    site = serve({"/": links("/a", "/c"), "/a": links("/b"), "/b": "Text", "/c": "More"})
    crawl(site.url, store=tmp_path / "old.db", in_process=True).run()
    crawl(site.url, store=tmp_path / "new.db", in_process=True, **limit).run()
    changed = {"format": "chunks", "changed_since": tmp_path / "old.db"}
    assert export(tmp_path / "new.db", tmp_path / "out", **changed) == 0


def test_bad_requests_are_refused(two_crawls):
    _, old, new = two_crawls
    for wrong, message in (
        ({"format": "chunks", "chunk_size": 0}, "at least 50"),
        ({"format": "csv", "chunk_size": 500}, "applies to -f chunks"),
        ({"format": "sitemap", "changed_since": old}, "does not apply to sitemap"),
        ({"format": "chunks", "changed_since": old, "output": old}, "it is the store"),
    ):
        with pytest.raises(UsageError, match=message):
            export(new, **wrong)


@pytest.mark.slow
def test_after_one_edit_to_the_python_tutorial_the_refresh_is_that_edit(
    serve, python_docs, loopback_only, tmp_path
):
    site = serve(folder(python_docs))
    old, new = tmp_path / "old.db", tmp_path / "new.db"
    options = {"include": "/tutorial/", "bodies": "markdown"}
    crawl(site("/tutorial/index.html"), store=old, **options).run()
    html = (python_docs / "tutorial/errors.html").read_text("utf-8")
    site.pages["/tutorial/errors.html"] = Reply(html.replace("offending line", "guilty line"))
    crawl(site("/tutorial/index.html"), store=new, **options).run()
    assert export(old, tmp_path / "all", format="chunks") > 150
    (row,) = rows(run("export", new, "-f", "chunks", "--changed-since", old).stdout)
    assert row["url"] == site("/tutorial/errors.html#syntax-errors")
    assert "guilty line" in row["text"]
