"""A small shop in two designs, as documents."""

from sitewalk import recipes
from sitewalk.extract.document import Document

SITE = "http://shop.test"
WOODS = ["Oak", "Ash", "Elm", "Pine", "Birch", "Walnut", "Cedar", "Maple"]
MENU = "<nav><ul>" + "".join(f"<li><a href=/c/{n}>Room {n}</a>" for n in range(9)) + "</ul></nav>"


def product(n, markup=0):
    return {
        "name": f"{WOODS[n % 8]} stool no. {n}",
        "price": f"£{1000 + n * 37 + markup:,}.50",
        "maker": f"{WOODS[n * 3 % 8]}field & Sons",
    }


def page(path, body, title="Shop", lang="en-GB"):
    html = f"<html lang={lang}><title>{title}</title>{MENU}{body}<footer>Open daily</footer>"
    return Document(SITE + path, html)


def old_design(name, price, maker):
    return (
        f"<main><div class=product><h1>{name}</h1><p class=price>{price}</p><table class=facts>"
        f"<tr><th>Legs<td>3<tr><th>Maker<td>{maker}</table></div></main>"
    )


def new_design(name, price, maker):
    return (
        f"<section class=item><header><h2 class=heading>{name}</h2></header><p class=price>£4.99"
        f" delivery</p><dl><dt>Made by</dt><dd>{maker}</dd></dl><b class=cost>{price}</b></section>"
    )


def detail(n, design=old_design, at=None, **changes):
    values = product(n) | changes
    return page(f"/p/{n if at is None else at}", design(**values), f"{values['name']} | Shop")


def card(n):
    values = product(n)
    return (
        f"<li class=card><a href=/p/{n}><img src=/i/{n}.jpg></a><h3><a href=/p/{n}>"
        f"{values['name']}</a></h3><span class=price>{values['price']}</span><button>Buy</button>"
    )


def listing(path, numbers, card=card):
    return page(
        path, f"<main><h1>Stools</h1><ul class=grid>{''.join(map(card, numbers))}</ul></main>"
    )


def learned(pages, example=None, seeds=1):
    """Learn a recipe, and return it as it is read back from its file."""
    return recipes.loads(recipes.dumps(recipes.learn(pages, example, seeds).recipe))


def rows(recipe, pages):
    records = [record for each in pages for record in recipes.apply(recipe, each)]
    return list(recipes.join(recipe, records))


def column(recipe, pages, name):
    return [row[name] for row in rows(recipe, pages)]
