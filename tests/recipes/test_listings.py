from sitewalk import recipes
from tests.recipes.pages import SITE, column, learned, page, product, rows

INDEX = recipes.loads("""
[listing]
rows = "main li"
link = "a"
fields.name.css = "a"
""")


def index(*links):
    items = "".join(f"<li><a href={href}>{name}</a>" for href, name in links)
    return page("/", f"<main><ul>{items}</ul></main>")


def test_rows_that_link_to_sections_of_one_page_are_separate_records():
    pages = [index(("/os#os", "os"), ("/os#path", "os.path"), ("/re#re", "re"))] * 2
    assert [(row["url"], row["name"]) for row in rows(INDEX, pages)] == [
        (f"{SITE}/os#os", "os"),
        (f"{SITE}/os#path", "os.path"),
        (f"{SITE}/re", "re"),
    ]


def test_one_record_that_is_linked_at_two_sections_comes_once():
    pages = [index(("/os#top", "os"), ("/os#comments", "os"))]
    assert column(INDEX, pages, "url") == [f"{SITE}/os"]


def test_a_glossary_in_the_markup_of_a_list_of_links_gives_no_rows():
    def terms(path, entries):
        items = "".join(f"<dt>{term}</dt><dd>{text}</dd>" for term, text in entries)
        return page(path, f"<main><div class=section><dl>{items}</dl></div></main>")

    stools = [(f"<a href=/p/{n}>{product(n)['name']}</a>", product(n)["maker"]) for n in range(8)]
    words = [(f"<a id=w{n}>Word {n}</a>", f"The meaning of word {n}") for n in range(8)]
    pages = [terms("/", stools), terms("/glossary", words)]
    recipe = learned(pages, {"name": product(1)["name"], "maker": product(1)["maker"]})
    assert column(recipe, pages, "url") == [f"{SITE}/p/{n}" for n in range(8)]


def test_a_rows_name_is_no_label_even_where_a_translation_repeats_it():
    def modules(path, words):
        items = (f"<dt><a href=m{n}>mod_{n}x</a></dt><dd>{words} {n}</dd>" for n in range(16))
        return page(path, f"<main><dl>{''.join(items)}</dl></main>")

    pages = [modules("/en/", "Does the job number"), modules("/de/", "Macht die Arbeit Nummer")]
    recipe = learned(pages, {"name": "mod_2x", "about": "Does the job number 2"})
    assert column(recipe, pages[:1], "about") == [f"Does the job number {n}" for n in range(16)]


def test_a_row_comes_once_when_its_link_carries_the_listings_order_or_filter():
    pages = [
        index(("/u/1", "Ada"), ("/u/2", "Bob")),
        index(("/u/2?back=o%3D-1", "Bob"), ("/u/1?back=o%3D-1", "Ada")),
        page("/?staff=1", "<main><li><a href=/u/1?back=staff%3D1>Ada</a></main>"),
    ]
    assert column(INDEX, pages, "url") == [f"{SITE}/u/1", f"{SITE}/u/2"]


def test_equal_rows_whose_links_have_their_own_parameters_are_separate_records():
    pages = [index(("/u?id=1", "Ada"), ("/u?id=2", "Ada")), index(("/u?id=3", "Ada"))]
    assert column(INDEX, pages, "url") == [f"{SITE}/u?id={n}" for n in (1, 2, 3)]


def test_a_column_is_found_when_the_table_is_sorted_by_it():
    recipe = recipes.loads('[listing]\nrows = "tbody tr"\nfields.name.column = "Name"')
    headers = ["Name", "Name ▲", "<div>2</div><div>Name</div>", "Name 2"]
    pages = [
        page(f"/{n}", f"<table><thead><tr><th>Id<th>{header}<tbody><tr><td>{n}<td>User {n}</table>")
        for n, header in enumerate(headers)
    ]
    assert column(recipe, pages, "name") == ["User 0", "User 1", "User 2"]


def test_a_view_without_links_adds_only_the_rows_that_no_listing_links():
    plain = page("/print", "<main><ul><li><a>os</a><li><a>re</a><li><a>gone</a></ul></main>")
    linked = index(("/os", "os"), ("/re", "re"))
    for pages in ([plain, linked], [linked, plain]):
        assert [(row["url"], row["name"]) for row in rows(INDEX, pages)] == [
            (f"{SITE}/os", "os"),
            (f"{SITE}/re", "re"),
            (f"{SITE}/print", "gone"),
        ]


def test_the_headers_of_a_table_on_a_records_page_are_no_values():
    def tree(n):
        head = "".join(f"<th class=col-{name}>{name}" for name in ("id", "species", "street"))
        row = f"<td>{n}<td>{product(n)['name']}<td>{n * 3} Mill Road"
        table = f"<table><thead><tr>{head}</thead><tr>{row}</table>"
        return page(f"/p/{n}", f"<div class=row><h1>Tree {n}</h1>{table}</div>", f"Tree {n}")

    pages = [tree(n) for n in range(12)]
    found = rows(learned(pages, seeds=len(pages)), pages)
    assert all(f"{n * 3} Mill Road" in found[n].values() for n in range(12))
    assert {"species", "street"}.isdisjoint(x for row in found for x in row.values())
