"""Running one built-in extractor on a page."""

from sitewalk import Document, Headers
from sitewalk.extract.registry import built_in
from sitewalk.jsonable import plain

URL = "http://example.test/a/page"


def extract(name, html, *headers):
    return plain(built_in(name)(Document(URL, html, headers=Headers(headers))))
