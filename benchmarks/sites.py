"""The sites that are crawled. Each is a function from a path to a page, or to None for a 404."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from random import Random
from urllib.parse import unquote

Pages = Callable[[str], bytes | None]

PRODUCTS = 20
_BRANCHES = 6
_WORDS = [
    *("alder", "apron", "barrel", "beaker", "birch", "bolster", "bronze", "candle", "canvas"),
    *("cedar", "crêpe", "cushion", "dresser", "enamel", "flannel", "glazed", "granite", "hamper"),
    *("ladle", "lantern", "marble", "napkin", "pewter", "pitcher", "quilted", "rattan", "saucer"),
    *("skillet", "slate", "teapot", "trivet", "tumbler", "velvet", "wicker", "wool", "zinc"),
]


def shop(size: int) -> Pages:
    """Listings of about 58 KB, each with 20 products and 80 links, of which 6 are new."""
    layouts = [_listing(Random(seed), size).encode().split(b"@") for seed in range(64)]

    def page(path: str) -> bytes | None:
        if (number := _number(path, size)) is None:
            return None
        *parts, last = layouts[number % len(layouts)]
        more = "".join(f'<a class="next" href="/p/{n}">{n}</a>' for n in _children(number, size))
        return (b"%d" % number).join(parts) + more.encode() + last

    return page


def small_pages(size: int) -> Pages:
    """Pages of about 1 KB, each with 6 new links and 4 old ones."""
    filler = _words(Random(0), 110)

    def page(path: str) -> bytes | None:
        if (number := _number(path, size)) is None:
            return None
        targets = [*_children(number, size), 0, number // 2, number // 7, number * 7919 % size]
        links = "".join(f'<a href="/p/{n}">Page {n}</a>' for n in targets)
        return f"<!doctype html><title>Page {number}</title><p>{filler}</p>{links}".encode()

    return page


def wide_pages(links: int) -> Pages:
    """Every page has this many new links."""

    def page(path: str) -> bytes | None:
        if (number := _number(path, 10**12)) is None:
            return None
        first = number * links + 1
        return "".join(f'<a href="/p/{n}">x</a>' for n in range(first, first + links)).encode()

    return page


def folder(root: Path) -> Pages:
    files = {f"/{each.relative_to(root)}": each.read_bytes() for each in root.rglob("*.html")}
    return lambda path: files.get(unquote(path.partition("?")[0]))


def _number(path: str, size: int) -> int | None:
    digits = path.removeprefix("/p/")
    return int(digits) if digits.isdigit() and int(digits) < size else None


def _children(number: int, size: int) -> list[int]:
    return [(number * _BRANCHES + step) % size for step in range(1, _BRANCHES + 1)]


def _words(random: Random, count: int) -> str:
    return " ".join(random.choices(_WORDS, k=count))


def _listing(random: Random, size: int) -> str:
    """`@` stands for the page's number, and the last one for its pager."""
    menu = "".join(
        f'<li class="menu-item"><a class="menu" href="/p/{n % size}">{_words(random, 2)}</a></li>'
        for n in range(40)
    )
    products = "".join(_product(random, n, size) for n in range(PRODUCTS))
    footer = "".join(
        f'<li><a href="/p/{n % size}#top">{_words(random, 2)}</a></li>' for n in range(14)
    )
    return (
        '<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Shelf @</title>'
        '<meta name="description" content="All that is on shelf @"></head><body>'
        f"<header><nav><ul>{menu}</ul></nav></header>"
        f'<main><h1>Shelf @</h1><ul class="products">{products}</ul><nav class="pager">@</nav>'
        f"</main><footer><ul>{footer}</ul></footer></body></html>"
    )


def _product(random: Random, index: int, size: int) -> str:
    facts = "".join(
        f'<li><span class="fact">{_words(random, 1)}</span>'
        f'<span class="value">{_words(random, 2)}</span></li>'
        for _ in range(6)
    )
    return (
        f'<li class="product tile" data-id="@-{index}"><div class="picture">'
        f'<img src="/img/{index}.jpg" alt="{_words(random, 3)}" width="300" height="200"></div>'
        f'<div class="details"><h2 class="name">{_words(random, 3)} @</h2>'
        f'<span class="price">{random.randrange(5, 500)}.50 EUR</span>'
        f'<a class="more" href="/p/{random.randrange(min(size, 200))}">More</a>'
        f"<p>{_words(random, 131)} <em>{_words(random, 4)}</em> &amp; {_words(random, 132)}</p>"
        f'<ul class="facts">{facts}</ul></div></li>'
    )
