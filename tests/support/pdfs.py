"""Small PDFs, written out by hand."""

import zlib

from tests.support.sites import Reply

_PICTURE = b"q 9 0 0 9 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
_LOCK = b"/Encrypt <</Filter/Standard/V 1/R 2/P -1/O(%b)/U(%b)>> /ID[(a)(a)]" % (
    b"o" * 32,
    b"u" * 32,
)


def pdf(*pages, title="", links=(), locked=False, fields=()):
    """A page is its lines, or None for a scan, or the bytes of a deflated content stream.

    A line that starts with `# ` is large, and an empty one is a gap. `links` lie over the first
    line of the last page. `fields` are the widgets of a form on it, each as its entries.
    """
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Title(%b)>>" % title.encode()]
    kids = []
    widgets = []
    for number, page in enumerate(pages, 1):
        is_deflated = isinstance(page, bytes)
        stream = page if is_deflated else _PICTURE if page is None else _drawn(page)
        packing = b"/Filter/FlateDecode" if is_deflated else b""
        objects.append(b"<</Length %d%b>>stream\n%b\nendstream" % (len(stream), packing, stream))
        notes = b"".join(
            b"<</Subtype/Link/Rect[70 715 600 730]/A<</S/URI/URI(%b)>>>>" % url.encode()
            for url in (links if number == len(pages) else ())
        )
        for field in fields if number == len(pages) else ():
            objects.append(b"<</Type/Annot/Subtype/Widget%b>>" % field)
            widgets.append(b"%d 0 R" % len(objects))
        objects.append(
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R/Annots[%b]"
            b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>"
            % (len(objects) - len(widgets), notes + b" ".join(widgets))
        )
        kids.append(b"%d 0 R" % len(objects))
    if fields:
        objects[0] = b"<</Type/Catalog/Pages 2 0 R/AcroForm<</Fields[%b]>>>>" % b" ".join(widgets)
    objects[1] = b"<</Type/Pages/Count %d/Kids[%b]>>" % (len(kids), b" ".join(kids))
    body, table = b"%PDF-1.4\n", b"xref\n0 %d\n0000000000 65535 f \n" % (len(objects) + 1)
    for number, each in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(body)
        body += b"%d 0 obj\n%b\nendobj\n" % (number, each)
    trailer = b"<</Size %d/Root 1 0 R/Info 3 0 R%b>>" % (len(objects) + 1, _LOCK if locked else b"")
    return b"%b%btrailer\n%b\nstartxref\n%d\n%%%%EOF\n" % (body, table, trailer, len(body))


def _drawn(lines):
    return b"\n".join(
        b"BT /F %d Tf 72 %d Td (%b) Tj ET"
        % (16 if line.startswith("# ") else 10, 720 - 12 * at, line.removeprefix("# ").encode())
        for at, line in enumerate(lines)
        if line
    )


def placed(*texts, rules=b""):
    """A page with each (x, y, text) drawn in that order, after the operators in `rules`."""
    drawn = (b"BT /F 10 Tf %d %d Td (%b) Tj ET" % (x, y, text.encode()) for x, y, text in texts)
    return zlib.compress(b"\n".join([rules, *drawn]))


def served(body, **headers):
    return Reply(body, type="application/pdf", headers=headers)
