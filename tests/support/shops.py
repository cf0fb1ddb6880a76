"""A shop whose products, prices and markup a test can change between two scrapes."""

from decimal import Decimal

NAMES = (
    *("Oak stool", "Brass lamp", "Wool blanket", "Copper kettle", "Round mirror", "Clay teapot"),
    *("Willow basket", "Linen apron", "Pine shelf", "Iron skillet", "Glass jug", "Cork mat"),
)
PER_PAGE = 5
EXAMPLE = {"name": "Oak stool", "price": "£1,299.00"}


class Shop:
    """Give `pages` to `serve`. A path in `answers` gets that answer instead of its page."""

    def __init__(self):
        self.products = {
            n: {"name": name, "price": Decimal("1299.00") - Decimal("101.25") * (n - 1)}
            for n, name in enumerate(NAMES, 1)
        }
        self.redesigned = False
        self.answers = {}
        self.pages = {"*": self._answer}

    def rows(self, site):
        """The truth, as `by_url` gives it."""
        return {site(f"/p/{n}"): (p["name"], p["price"]) for n, p in self.products.items()}

    def _answer(self, seen):
        path = seen.path
        if path in self.answers:
            return self.answers[path]
        if path == "/" or path.startswith("/?page="):
            return self._listing(int(path.partition("=")[2] or 1))
        if path.startswith("/p/") and int(path[3:]) in self.products:
            return self._detail(int(path[3:]))
        if path == "/about":
            return _page("About us", "<h1>About us</h1><p>Open since Tuesday.</p>")
        return 404

    def _listing(self, number):
        shown = list(self.products.items())[(number - 1) * PER_PAGE :][:PER_PAGE]
        rows = "".join(
            f'<li class="card"><h3><a href="/p/{n}">{p["name"]}</a></h3>'
            f'<span class="cost">£{p["price"]:,}</span></li>'
            for n, p in shown
        )
        has_more = number * PER_PAGE < len(self.products)
        more = f'<a class="next" href="/?page={number + 1}">Next</a>' if has_more else ""
        return _page("Products", f'<h1>Products</h1><ul class="cards">{rows}</ul>{more}')

    def _detail(self, n):
        name, price = self.products[n].values()
        facts = f"<table><tr><th>Added</th><td>{n} March 2024</td></tr></table>"
        if self.redesigned:
            top = f'<section><h2 class="hd">{name}</h2><em class="amt">£{price:,}</em></section>'
        else:
            top = f'<div class="product"><h1>{name}</h1><p class="price">£{price:,}</p></div>'
        return _page(name, top + facts)


def _page(title, main):
    nav = '<nav><a href="/">Home</a> <a href="/about">About</a></nav>'
    return f'<html lang="en-GB"><title>{title} | Shop</title>{nav}<main>{main}</main></html>'


def by_url(rows):
    """Each row's name and price. No URL may come twice."""
    rows = list(rows)
    found = {row["url"]: (row["name"], Decimal(str(row["price"]))) for row in rows}
    assert len(found) == len(rows)
    return found
