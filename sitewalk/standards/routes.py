"""The routes of single-page apps that live in the fragment: `#/a` and `#!/a`."""

from __future__ import annotations

import ada_url


def route_of(href: str) -> str:
    """Return a link's route with its `#`, escaped as a browser would. The app's home has none."""
    fragment = href.partition("#")[2].strip()
    if not fragment.startswith(("/", "!/")) or fragment in ("/", "!/"):
        return ""
    text = fragment.encode("utf-8", "replace").decode()
    return "#" + ada_url.normalize_url(f"http://h/#{text}").partition("#")[2]


def without_route(url: str) -> str:
    """Return the URL that the server is asked for."""
    return url.partition("#")[0]
