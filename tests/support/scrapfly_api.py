"""A stand-in for the Scrapfly API on loopback. It really fetches its targets, on loopback alone."""

import base64
import json
from urllib.parse import parse_qsl, urljoin, urlsplit

import urllib3

from tests.support.sites import Reply, Site

KEY = "scp-test-0123456789abcdef"


def json_reply(value, status=200, headers=()):
    return Reply(json.dumps(value), status, dict(headers), "application/json")


def envelope(url, **result):
    result = {
        "status": "DONE",
        "success": True,
        "status_code": 200,
        "reason": "OK",
        "url": url,
        "format": "text",
        "content": "",
        "duration": 0.1,
        "log_url": "",
        "error": None,
        "request_headers": {},
        "response_headers": {},
        **result,
    }
    context = {"proxy": {"country": "nl"}, "cost": {"total": 1}}
    return {
        "uuid": "1",
        "config": {"url": url, "headers": {}},
        "context": context,
        "result": result,
    }


def error(code, status, retryable):
    return {
        "code": f"ERR::{code}",
        "http_code": status,
        "message": "as the mock was told",
        "retryable": retryable,
        "links": {},
    }


def refusal(code, status, retryable=False, headers=()):
    failed = {"success": False, "status_code": None, "error": error(code, status, retryable)}
    return json_reply(envelope("", **failed), status, headers)


class Api(Site):
    """`instead` maps a target's URL to replies that are given, once each, before it is fetched."""

    def __init__(self, **options):
        super().__init__({"/scrape": self._scrape, "*": self._large_object}, **options)
        self.instead = {}
        self.large_from = 100_000
        self._objects = []

    @property
    def calls(self):
        """The query of each call that would be billed."""
        return [_query(seen) for seen in self.requests if seen.path.startswith("/scrape?")]

    def _scrape(self, seen):
        query = _query(seen)
        if query.get("key") != KEY:
            message = f"Invalid API key {query.get('key')}"
            flat = {"error_id": "1", "http_code": 401, "message": message, "reason": "Unauthorized"}
            return json_reply(flat, 401)
        if replies := self.instead.get(query["url"]):
            return replies.pop(0)
        headers = {k[8:-1]: v.encode() for k, v in query.items() if k.startswith("headers[")}
        if "cookie" in headers:
            headers["cookie"] = query["headers[cookie]"].encode("latin-1")
        url, method, body = query["url"], seen.method, seen.body or None
        for _ in range(10):
            target = url.replace("//inside.test:", "//127.0.0.2:")  # the contract's private name
            assert urlsplit(target).hostname in ("127.0.0.1", "127.0.0.2"), url
            with urllib3.PoolManager(retries=False) as pool:
                answer = pool.request(method, target, body=body, headers=headers, redirect=False)
            if not answer.get_redirect_location():
                break
            url, method, body = urljoin(url, answer.headers["location"]), "GET", None
        return json_reply(envelope(url, **self._result(answer)))

    def _result(self, answer):
        headers = {name.lower(): answer.headers.getlist(name) for name in answer.headers}
        headers = {name: each if len(each) > 1 else each[0] for name, each in headers.items()}
        media, _, charset = headers.get("content-type", "").partition("; charset=")
        is_text = media.startswith("text/")
        data = answer.data.decode(charset or "utf-8").encode() if is_text else answer.data
        if len(data) >= self.large_from:
            self._objects.append(data)
            form = "clob" if is_text else "blob"
            content = self(f"/scrape/large_object/{len(self._objects) - 1}")
        else:
            form = "text" if is_text else "binary"
            content = (data if is_text else base64.b64encode(data)).decode()
        result = {"status_code": answer.status, "format": form, "content": content}
        if answer.status >= 400:
            result |= {
                "success": False,
                "error": error("SCRAPE::BAD_UPSTREAM_RESPONSE", 200, False),
            }
        return {**result, "response_headers": headers}

    def _large_object(self, seen):
        folder, _, number = urlsplit(seen.path).path.rpartition("/")
        if folder != "/scrape/large_object":
            return 404
        if _query(seen).get("key") != KEY:
            return 401
        return Reply(self._objects[int(number)], type="application/octet-stream")


def _query(seen):
    return dict(parse_qsl(urlsplit(seen.path).query, keep_blank_values=True))
