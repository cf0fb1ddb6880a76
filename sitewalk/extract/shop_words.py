"""The words and class names that shops put around a price, a stock level or an article number."""

from __future__ import annotations

import re


def _starts(phrases: str) -> str:
    """Make a pattern for any of some phrases, at the start of a word in scripts that have words."""
    choices = "|".join(each.strip() for each in phrases.split(","))
    return rf"(?<![a-zà-ɏа-я])(?:{choices})"


def _any_of(phrases: str) -> re.Pattern[str]:
    return re.compile(_starts(phrases), re.I)


FORMER_PRICE = _any_of(
    r"""was\b, list price, list:, rrp, m?srp, m\.?r\.?p, retail, orig, old price, compare,
    previous, value\b, before, uvp, statt, vorher, bisher, alter preis, ursprünglich, ancien prix,
    prix (?:initial|conseillé|public), au lieu, avant, antes, precio (?:anterior|original), pvpr,
    de:, listino, anziché, adviesprijs, van\b, ord\.? ?pris, før, tidigare, najniższa, původní,
    старая цена, 定価, 希望小売, 参考価格, 原价, 原價, 市场价, 정가, 소비자가"""
)
USUAL_PRICE = _any_of(r"reg\b, regular, normal, prix habituel, precio habitual, 通常")
"""These name the former price in a sale, and the only price otherwise."""
OTHER_AMOUNT = _any_of(
    r"""shipping, delivery, postage, orders?\b, over\b, above, under\b, spend, sav(?:e|ing),
    discount, coupon, earn, payments?\b, instal+ments?, financ, as low as.*month, deposit, fee\b,
    subtotal, cart\b, basket, warranty, versand, lieferung, spar(?:en|st), ersparnis, rabatt,
    bestellwert, warenkorb, grundpreis, livraison, frais, dès, économi, panier, dont\b, env[ií]o,
    ahorr, cuotas, descuento, frete, parcela, econom, spedizione, risparmi, verzend, bespaar, boven,
    frakt, fragt, dostaw, wysyłk, oszczędz, doprav, ušetř, kargo, доставк, эконом, скидк, кредит,
    корзин, 送料, 运费, 運費, 배송, 적립, \d+ ?x(?: de)? ?$"""
)
"""Before an amount, these say that it is no price of the product."""
AFTER_OTHER_AMOUNT = re.compile(
    r"\W{0,2}(?:off\b|or more|and (?:up|over)|shipping|delivery|discount|savings?|rabatt|versand|"
    r"de (?:réduction|descuento|desconto)|d'achat|korting|cashback|以上)|\+(?! ?\w)|"
    r" ?(?:/|per |a |pro |par |al )\s?(?:mo|mes|mês|week|wk|mtl|(?:1|100)? ?(?:kg|g|l|ml|oz)\b)",
    re.I,
)
PRICE_LABEL = _any_of(
    r"""price, now\b, sale\b, only, preis, jetzt, nur\b, prix, precio, ahora, preço, por\b, prezzo,
    prijs, pris, hinta, cena, preț, pret\b, fiyat, ár\b, harga, giá, τιμή, цена, ціна, 価格, 价格,
    售价, 售價, 판매가"""
)
WITHOUT_TAX = _any_of(r"ex(?:cl?)?\.? ?(?:vat|tax|gst|btw), exkl, ht\b, netto, bez dph, sin iva")
BUY = _any_of(
    r"""add to (?:\w+ )?(?:cart|bag|basket|trolley|order), buy\b, pre-?order, order now,
    in den (?:warenkorb|einkauf), kaufen, bestellen, au panier, acheter, (?:al|a la) (?:carr|cesta),
    comprar, ao carrinho, al carrello, acquista, in (?:\w+ )?winkel, köp, kjøp, køb, lägg i, legg i,
    læg i, ostoskoriin, do koszyka, kup\b, do košíku, koupit, kosárba, [iî]n co[sș], sepete, beli\b,
    mua\b, στο καλάθι, купи, в корзину, カートに, 購入, 加入购物车, 加入購物車, 장바구니, 구매"""
)
OUT_OF_STOCK = _any_of(
    r"""out[ -]of[ -]stock, sold[ -]?out, (?:currently )?unavailable,
    (?<!image )not (?:available|in stock),
    no longer available, discontinued, ausverkauft, vergriffen,
    nicht (?:mehr )?(?:verfügbar|lieferbar|auf lager|vorrätig), rupture, épuisé, indisponi,
    (?:non|plus|pas|no|não) dispon, agotado, sin (?:stock|existencias), fuera de stock, esgotado,
    esaurito, uitverkocht, niet (?:meer )?(?:op voorraad|leverbaar|beschikbaar), slutsåld, slut i,
    ej i lager, udsolgt, utsolgt, ikke på lager, loppu, niedostępn, brak (?:w|na|towaru), vyprodáno,
    není skladem, nedostupn, elfogyott, nincs (?:készlet|raktár), stoc epuizat, tükendi, stokta yok,
    stok habis, hết hàng, εξαντλ, нет в наличии, немає в наявності, распродан, 在庫切れ, 在庫なし,
    売り切れ, 品切れ, 完売, 缺货, 缺貨, 售罄, 无货, 품절"""
)
IN_STOCK = _any_of(
    r"""in[ -]stock, available now, auf lager, lieferbar, vorrätig, sofort verfügbar, en stock,
    disponib, em estoque, op voorraad, i lager, på lager, varastossa, dostępny, skladem, raktáron,
    [iî]n stoc, stokta, còn hàng, в наличии, в наявності, 在庫あり, 有货, 现货"""
)

_NUMBER = r"(?:#|n[or]\b\.?|n[°º]|num(?:ber|mer)?\b\.?|code\b|id\b|ref\b\.?)"
_ARTICLE = _starts(
    rf"""sku(?: ?{_NUMBER})?, (?:item|product|article|stock|style|catalog(?:ue)?|cat\.?) ?{_NUMBER},
    (?:art(?:ikel|\.)?|bestell|produkt|vare|best\.)[ -]?(?:{_NUMBER}|nr), r[ée]f[ée]rence(?= ?:),
    référence(?: produit)?, r[ée]f\b\.?, refer[eê]ncia, riferimento, code (?:article|produit),
    c[oó]d(?:igo|ice|\.)?(?: d[eo]l?)?(?: (?:produ[ck]?to|prodotto|art[ií]c[uo]lo|produs))?,
    (?:item|style|^code|kod|kód|indeks|symbol)(?= ?:),
    k[oó]d (?:produktu|zboží|towaru), tuotenumero,
    cikkszám, (?:ürün|stok) kodu, mã (?:sp|sản phẩm), κωδικός(?: προϊόντος)?, артикул, арт\.,
    код(?: товар[ау])?, 商品(?:番号|コード|编号|編號), 品番, 货号, 상품코드"""
)
_MAKER = _starts(rf"model(?: ?{_NUMBER})?, part ?{_NUMBER}, mpn, modell?o?, модель, 型番, 型号")
_BARCODE = _starts(r"upc, ean(?:-?13)?, gtin, isbn(?:-?1[03])?+")
CODE = r"(?!\d\d?\.\d\d?\b(?!\.))(?=[\w./-]*\d|(?-i:[A-Z][A-Z_-]{2,}+)(?!\w))[^\W_][\w./-]{2,39}"
"""Has a digit or is in capitals, and is no small decimal such as a version."""
SKU_LABELS = [
    re.compile(rf"{label}(?![^\W\d])[\s:：#.-]{{0,5}}({CODE}(?: \d{{2,}}(?![\w.,]))*)", re.I | re.M)
    for label in (_ARTICLE, _MAKER, _BARCODE)
]
"""The shop's own number, then the maker's, then a barcode."""

# Classes and ids, after `class_words` has split them.
BUY_CLASS = re.compile(r"\badd ?(?:to |to|2 ?)?(?:cart|basket|bag)\b")
PRICE_CLASS = re.compile(r"pric(?:e|ing)|preis|prix|preci?o\b|prezzo|prijs|\bpris|\bcena|fiyat")
CURRENT_CLASS = re.compile(
    r"\b(?:sales?|special|current|final|now|new|our|actual|offer|discounted|selling|reduced|ins)"
    r"(?:price)?\b"
)
FORMER_CLASS = re.compile(
    r"\b(?:old|was|before|previous|prev|strike\w*|struck|crossed|line through|compare|rrp|msrp|mrp"
    r"|uvp|barre|streich\w*)(?:price)?\b|\blist ?price|\bprice list\b"
)
USUAL_CLASS = re.compile(r"\b(?:regular|original|retail|standard|base|normal)(?:price)?\b")
OTHER_AMOUNT_CLASS = re.compile(
    r"\b(?:shipping|delivery|save|savings?|install?ments?|klarna|afterpay|affirm|financ\w+|monthly"
    r"|ecotax|warranty|coupon|unit price|per unit|subtotal)\b"
)
OTHER_PRODUCTS_CLASS = re.compile(
    r"\b(?:related|recommend\w*|similar|up ?sells?|cross ?sell\w*|recently|also|accessor\w+"
    r"|mini ?cart|cart drawer|footer|nav|menu|announcement|newsletter)\b"
)
