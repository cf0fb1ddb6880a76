"""The `product` extractor, on markup as shops write it."""

import json

import pytest

from sitewalk.extract.document import Document
from sitewalk.extract.product import product

CARDS = "".join(
    f"<li><a href=/p/{n}><img src=i></a><h3><a href=/p/{n}>Chair {n}</a></h3>"
    f"<p class=price>£{n}.00<p>Sold out<p>SKU: C-10{n}<p><button>Add to basket</button>"
    for n in range(1, 9)
)


def read(html, head="", lang="en", query=""):
    page = f"""<html lang={lang}><title>Oak stool | Shop</title>{head}
        <header>Free delivery over £50</header><main><h1>Oak stool</h1>{html}<ul>{CARDS}</ul>"""
    return product(Document(f"http://shop.test/stool{query}", page))


def declared(**fields):
    thing = {"@type": "Product", "name": "Oak stool", **fields}
    return f"<script type=application/ld+json>{json.dumps(thing)}</script>"


def test_visible_text_alone_is_enough():
    assert read("<p>£1,299.00<p>Item no. AB-123<p><button>Add to cart</button>") == {
        "name": "Oak stool",
        "price": 1299,
        "currency": "GBP",
        "sku": "AB-123",
        "availability": "InStock",
    }


@pytest.mark.parametrize(
    ("lang", "html", "price", "currency"),
    [
        ("en", "<del>£30</del> <ins>£20</ins>", 20, "GBP"),
        ("en", "Was £30 Now £20", 20, "GBP"),
        ("en", "<b class=oldPrice>£30</b><b>£20</b><b>Save £10</b>", 20, "GBP"),
        ("en", "<b>£30</b> <b>£20</b>", 20, "GBP"),
        ("en", "<b hidden>£5</b><b>£20</b> + free shipping", 20, "GBP"),
        ("en", "<p>£5/month<p>Free shipping from £10<p>£20", 20, "GBP"),
        ("en-CA", "<span>$</span><span>79</span><sup>95</sup>", 79.95, "CAD"),
        ("de", "<p>UVP 1.499,00 €<p>1.299,00 € inkl. MwSt., zzgl. Versand", 1299, "EUR"),
        ("en", "1.299 €", 1299, "EUR"),
        ("fr", "<b>1\u202f279<sup>€95</sup></b>", 1279.95, "EUR"),
        ("pt-BR", "<p>10x de R$ 12,99<p>R$ 129,90", 129.9, "BRL"),
        ("sv", "1 299 kr", 1299, "SEK"),
        ("ru", "12 990 руб.", 12990, "RUB"),
        ("ja", "<p>送料 500円<p>価格 3,980円(税込)", 3980, "JPY"),
        ("en", "KSh 2,500", 2500, None),
    ],
)
def test_the_price_is_what_a_buyer_pays(lang, html, price, currency):
    found = read(f"<div class=price>{html}</div><button class=add-to-cart>+</button>", lang=lang)
    assert (found["price"], found["currency"]) == (price, currency)


def test_a_listing_and_an_article_are_no_products():
    assert read("") is None
    rows = "".join(f"<p><b class=price>£{n}</b><button>Buy</button>" for n in range(1, 9))
    assert read(rows) is None
    assert read("", declared(offers={"@type": "AggregateOffer", "lowPrice": 1})) is None
    assert read("<p>The council paid £300 for it, and would buy it again.") is None
    assert product(Document("http://shop.test/", "<frameset>")) is None


def test_the_page_overrules_data_from_before_a_sale():
    head = declared(offers={"price": "30.00", "priceCurrency": "AUD"})
    found = read("<p><s>$30</s> <b>$20</b>", head)
    assert (found["price"], found["currency"]) == (20, "AUD")


def test_the_variant_is_the_one_in_the_url_or_else_the_one_shown():
    offers = [
        {"price": 10, "sku": "S", "url": "/stool?variant=1", "availability": "OutOfStock"},
        {"price": 12, "sku": "M", "availability": "https://schema.org/InStock"},
    ]
    head = declared(name="Pine table", offers={"price": 99}) + declared(offers=offers)
    fields = ("price", "sku", "availability")
    assert list(map(read("<p>£12", head).get, fields)) == [12, "M", "InStock"]
    assert list(map(read("", head, query="?variant=1").get, fields)) == [10, "S", "OutOfStock"]


@pytest.mark.parametrize(
    "head",
    [
        "<meta property=product:price:amount content=19,90>",
        """<script>window.S = {p: {title: "Oak stool", handle: "s",
            variants: [{price: 1990, sku: "A1"}]}}</script>""",
        declared(sku="A1", hasVariant=[{"offers": {"priceSpecification": {"price": 19.9}}}]),
    ],
    ids=["open graph", "state", "variants"],
)
def test_a_price_that_only_the_data_has(head):
    page = Document("http://shop.test/", f"<title>Oak stool</title>{head}")
    assert product(page)["price"] == 19.9


@pytest.mark.parametrize(
    ("html", "availability"),
    [
        ("<p>Nicht auf Lager", "OutOfStock"),
        ("<button class=add-to-cart disabled>Épuisé</button>", "OutOfStock"),
        ("<label>XL: sold out</label><button>Add to bag</button>", "InStock"),
        ("<p>In stock", "InStock"),
    ],
)
def test_availability(html, availability):
    assert read(f"<p class=price>£20</p>{html}")["availability"] == availability


@pytest.mark.parametrize(
    ("html", "sku"),
    [
        ("<p>Art.-Nr.: <b>802.758.87</b>", "802.758.87"),
        ("<table><tr><th>Артикул<td>AB-12</table>", "AB-12"),
        ("<p>Use code: SAVE20<p>Model: X100", "4711"),
    ],
)
def test_a_labelled_sku_comes_before_a_declared_one(html, sku):
    assert read(f"<p class=price>£20</p>{html}", declared(sku=4711))["sku"] == sku
