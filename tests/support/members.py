"""A small site that is behind a login."""

import re
from itertools import count
from urllib.parse import parse_qsl

from sitewalk import crawl
from tests.support.sites import Reply, links, redirect

PASSWORD = "s3cret &é "
FORM = """<form action=/search><input name=q></form><p class=error>{error}</p>
<form method=post action=/login><input type=hidden name=token value={token}>
<input name=user><input type=password name=pass><input type=checkbox name=stay>
<button name=go value=1>Go</button><button name=cancel>Cancel</button></form>"""
ITEMS = [f"/item/{n}" for n in range(20)]


class Members:
    """A site that wants a login for everything. Sessions end before the pages in `ends_at`."""

    def __init__(self, serve, turned_away=None, ends_at=()):
        self.live, self.logins, self.served, self.password = set(), 0, 0, PASSWORD
        self.ends_at, self.ids = ends_at, count(1000)
        self.turned_away = turned_away or redirect("/login?next=/x", Set_Cookie="sid=; Path=/")
        self.pages = {"/": links(*ITEMS, "/logout", title="Home") + "<a href=/bye>Sign out</a>"}
        self.site = serve({"/login": self.login, "*": self.page})
        self.options = {
            "login": self.site("/login"),
            "login_field": {"user": "ann", "pass": PASSWORD},
            "scope": "host",
            "base_delay": 0,
            "workers": 1,
        }

    def crawl(self, **options):
        return crawl(self.site.url, **self.options | options)

    def titles(self, **options):
        pages = self.site.by_path(self.crawl(**options))
        return {path: page.title for path, page in pages.items()}

    def login(self, seen):
        cookies = dict(re.findall(r"(\w+)=(\w+)", seen.headers.get("Cookie", "")))
        sent = dict(parse_qsl(seen.body.decode()))
        if sent == {"token": cookies.get("csrf"), "user": "ann", "pass": self.password, "go": "1"}:
            self.logins += 1
            self.live.add(sid := f"hush{next(self.ids)}")
            return redirect("/welcome", Set_Cookie=f"sid={sid}; HttpOnly")
        token, error = next(self.ids), f"No such password: {sent['pass']}!" if sent else ""
        return Reply(FORM.format(token=token, error=error), headers={"Set-Cookie": f"csrf={token}"})

    def page(self, seen):
        self.served += 1
        if self.served in self.ends_at or seen.path in ("/logout", "/bye"):
            self.live.clear()
        if not self.live & set(re.findall(r"sid=(\w+)", seen.headers.get("Cookie", ""))):
            return self.turned_away(seen) if callable(self.turned_away) else self.turned_away
        return self.pages.get(seen.path, links(title=seen.path) if seen.path in ITEMS else 404)


WHOLE = {"/": "Home"} | {path: path for path in ITEMS}
