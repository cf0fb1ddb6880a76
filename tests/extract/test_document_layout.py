"""Tables, columns, accents, forms and damage in PDFs, and Office files.

LibreOffice saved the Office files in `documents`, and pdfTeX made the PDF.
"""

import re
from pathlib import Path

import pytest

from sitewalk import Document, Headers, check, crawl, search
from sitewalk.errors import Unread
from sitewalk.extract.content import main_markdown, page_text
from sitewalk.extract.media import as_html, is_readable
from tests.support.pdfs import pdf, placed
from tests.support.sites import Reply, links

pytest.importorskip("pypdfium2", reason="needs the pdf extra")
pytest.importorskip("anydoc", reason="needs the office extra")

FILES = Path(__file__).with_name("documents")
ROWS = [("Model", "Range", "Price"), ("WX-100", "to 60 C", "249"), ("WX-200", "to 80 C", "1,399")]
TABLE = """\
| Model | Range | Price |
| --- | --- | --- |
| WX-100 | to 60 C | 249 |
| WX-200 | to 80 C | 1,399 |"""
CELLS = [
    (75 + 100 * x, 700 - 20 * y, text) for y, row in enumerate(ROWS) for x, text in enumerate(row)
]
BOXES = [(70 + 100 * x, 695 - 20 * y) for x in range(3) for y in range(3)]
STROKED = b" ".join(b"%d %d 100 20 re S" % box for box in BOXES)
SIDES = [b"%d 655 .5 60 re f" % x for x in (70, 170, 270, 370)]
FILLED = b" ".join([*SIDES, *(b"70 %d 300 .5 re f" % y for y in (655, 675, 695, 715))])


def read(body, name="a.pdf", media_type="application/octet-stream"):
    headers = Headers({"Content-Type": media_type})
    return as_html(Document(f"http://example.test/{name}", body, headers=headers))


def markdown(*texts, rules=b""):
    return main_markdown(read(pdf(placed(*texts, rules=rules))))


@pytest.mark.parametrize("rules", [STROKED, FILLED, b""], ids=["stroked", "filled", "none"])
def test_a_table_stands_between_its_paragraphs(rules):
    found = markdown((70, 730, "Our prices."), *CELLS, (70, 630, "Ask us."), rules=rules)
    assert found == f"Our prices.\n\n{TABLE}\n\nAsk us."


@pytest.mark.parametrize("rules", [STROKED, FILLED], ids=["stroked", "filled"])
def test_a_ruled_table_may_be_drawn_in_any_order(rules):
    assert markdown(*sorted(CELLS), rules=rules) == TABLE


def test_a_table_with_a_rule_only_under_its_header_has_all_its_rows():
    rules = b" ".join([*SIDES, *(b"70 %d 300 .5 re f" % y for y in (640, 695, 715))])
    last = [(75, 645, "Mast"), (275, 645, "89")]
    found = markdown(*CELLS, *last, rules=rules.replace(b"655 .5 60", b"640 .5 75"))
    assert found == f"{TABLE}\n| Mast |  | 89 |"


def test_a_cell_with_no_rules_may_take_two_lines():
    wrapped = [(75, 634, "Mast"), (175, 640, "for any"), (175, 628, "weather"), (275, 634, "89")]
    assert markdown(*CELLS, *wrapped) == f"{TABLE}\n| Mast | for any weather | 89 |"


@pytest.mark.parametrize("marker", ["{}.", "{}", "-"])
def test_a_list_in_a_frame_is_no_table(marker):
    items = [((75, 700 - 12 * n, marker.format(n)), (100, 700 - 12 * n, "Go")) for n in (1, 2, 3)]
    assert "|" not in markdown(
        *(each for item in items for each in item), rules=b"70 9 99 750 re S"
    )


def test_columns_that_are_drawn_across_are_read_downwards():
    left = [
        "The otter lives in rivers and",
        "eats the fish that it finds",
        "there in the early hours.",
    ]
    right = [
        "The beaver builds its dams of",
        "wood that it has cut down",
        "with its own front teeth.",
    ]
    texts = [(x, 700 - 12 * n, each[n]) for n in range(3) for x, each in ((70, left), (300, right))]
    assert markdown(*texts).split() == " ".join(left + right).split()


def test_a_header_that_counts_pages_is_dropped_and_a_total_is_kept():
    body = [f"Line {n} of a paragraph that goes on and on, across the whole page" for n in range(6)]
    pages = [[f"Manual {n} / 233", "", *body, "", f"Total {n * n * 7}"] for n in range(1, 4)]
    text = page_text(read(pdf(*pages, ["Manual 4 / 233", "", "The end"])))
    assert "Manual" not in text
    assert re.findall(r"Total \d+", text) == ["Total 7", "Total 28", "Total 63"]


def test_accents_that_tex_draws_over_letters_join_them():
    assert " ".join(page_text(read((FILES / "accents.pdf").read_bytes())).split()) == (
        "In Zürich, Émile and François met a naïve señor at the café. Über Ångström, Ça va. "
        "aaaaaa Zürichsee Urbana-Champaign"
    )


def test_a_broken_word_keeps_a_hyphen_that_it_has_elsewhere():
    page = read(pdf(["A well-known otter is well-", "known and extra-", "ordinary."]))
    assert page_text(page) == "A well-known otter is well-known and extraordinary."


@pytest.mark.parametrize(
    ("sound", "broken"),
    [
        (b"/Contents 6 0 R", b"/Contents 0 0 R"),
        (b"/Kids[5 0 R 7 0 R", b"/Kids[5 0 R 99 0 R"),
        (placed((70, 700, "Two"))[5:15], b"\xff" * 10),
    ],
    ids=["no contents", "no page", "bad stream"],
)
def test_the_sound_pages_of_a_damaged_pdf_are_read_with_a_note(sound, broken):
    whole = pdf(["One"], placed((70, 700, "Two")), ["Three"], [])
    assert read(whole).unread is None
    page = read(whole.replace(sound, broken))
    assert page_text(page) == "One\nThree"
    assert page.unread.reason == "partly_damaged"
    assert str(page.unread) == "1 of its 4 pages cannot be read"


def test_a_filled_form_has_its_values_beside_their_labels():
    fields = [
        b"/FT/Tx/T(f1)/V(Ada)/Rect[120 715 300 730]",
        b"/FT/Btn/T(f2)/V/Yes/AS/Yes/AP<</N<</Yes 4 0 R>>>>/Rect[55 695 65 706]",
        b"/FT/Tx/T(f3)/TU(City)/V(Oslo)/Rect[70 600 300 615]",
        b"/FT/Tx/T(f4)/Ff 8192/V(hunter2)/Rect[70 500 300 515]",
    ]
    page = read(pdf(["Name:", "", "Member"], fields=fields))
    assert page_text(page).split("\n") == ["Name: Ada", "☑ Member", "City: Oslo"]


@pytest.mark.parametrize(
    ("name", "title", "part"),
    [
        ("handbook.docx", "Handbook", "| WX-100 | −40 to 60 \\| °C | €249 |"),
        ("handbook.doc", "Handbook", "It costs $5 or $10 in Zürich, a\\*b\\*c \\<script>"),
        ("talk.pptx", "Intro", "## Results\n\n- First point\n- Second point\n\n> Say hello"),
        ("stock.xlsx", "Stock", "| Kettle | 15.5 | 2024-03-01 | 25% |\n| Sum | 31 |"),
        ("stock.xls", "Stock", "| Kettle | 15.5 | 2024-03-01 | 25% |\n| Sum | 31 |"),
    ],
)
def test_an_office_file_has_a_title_and_markdown(name, title, part):
    page = read((FILES / name).read_bytes(), name)
    assert page.title == title
    assert part in main_markdown(page)


def test_half_an_office_file_is_damaged():
    with pytest.raises(Unread) as raised:
        read((FILES / "handbook.docx").read_bytes()[:3000], "a.docx")
    assert raised.value.reason == "damaged"


def test_a_csv_file_that_is_served_as_excel_is_left_alone():
    assert not is_readable("application/vnd.ms-excel", "http://example.test/a.csv", fits=True)


def test_an_office_file_is_crawled_searched_and_no_fragment_of_it_is_broken(serve, tmp_path):
    served = Reply((FILES / "stock.xlsx").read_bytes(), type="application/vnd.ms-excel")
    site = serve({"/": links("/download?id=1#Stock!A1"), "/download?id=1": served})
    crawl(site.url, store=tmp_path / "a.db").run()
    (hit,) = search(tmp_path / "a.db", "kettle").hits
    assert (hit.url, hit.headings) == (site("/download?id=1"), ["Stock"])
    assert not check(tmp_path / "a.db").broken


def test_a_hit_in_a_pdf_links_to_its_page(serve, tmp_path):
    pages = (["# Otters", "", "Rivers"], [], placed(*CELLS), ["Herons"], ["Beavers"])
    site = serve({"/": Reply(pdf(*pages), type="application/pdf")})
    crawl(site.url, store=tmp_path / "a.db", in_process=True).run()
    found = [
        search(tmp_path / "a.db", word).hits[0] for word in ("rivers", "249", "heron", "beaver")
    ]
    assert [hit.fragment for hit in found] == [None, "page=3", "page=4", "page=5"]
