"""VitePress: a page is linked to with `.md`, `.html` or no ending, and `public/` is the root."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from sitewalk.extract.dialects import Dialect
from sitewalk.inputs.folders import Folder
from sitewalk.inputs.generators.configs import COMPUTED, Settings, script_objects, text_at
from sitewalk.inputs.generators.generator import (
    Generator,
    Target,
    base_of,
    beside,
    joined,
    stem_of,
)

_CONFIG = re.compile(r"(?:config|shared)\.m?[jt]s|config/[^/]+\.m?[jt]s")
_BUNDLED = re.compile(r"^(?!/public/).*\.(?!md$|html$)\w+$")
"""A file that Vite takes from where it lies, such as an image."""
_PARAMETER = re.compile(r":(\w+)(\*|\+|\(\.\*\))?")
_PUNCTUATION = re.compile(r"""[\s~`!@#$%^&*()\-_+=\[\]{}|\\;:"'“”‘’<>,.?/]+""")


def _slug(heading: str) -> str:
    plain = re.sub("[\u0300-\u036f\0-\x1f]", "", unicodedata.normalize("NFKD", heading))
    plain = re.sub(r"(?<!\S):[a-z0-9_+-]+:(?!\S)", "", plain)  # an emoji, such as :tada:
    return re.sub(r"^(?=[0-9])", "_", _PUNCTUATION.sub("-", plain).strip("-")).lower()


def _rewritten(name: str, old: str, new: str) -> str | None:
    """Apply a rewrite such as `packages/:name/:rest*` to `:name/:rest*`, if it matches."""
    pattern = ""
    parameters = []
    at = 0
    for each in _PARAMETER.finditer(old):
        pattern += re.escape(old[at : each.start()]) + ("(.*)" if each[2] else "([^/]+)")
        parameters.append(each[1])
        at = each.end()
    found = re.fullmatch(pattern + re.escape(old[at:]), name)
    if found is None:
        return None
    values = dict(zip(parameters, found.groups(), strict=True))
    return _PARAMETER.sub(lambda each: values.get(each[1], ""), new)


class VitePress(Generator):
    name = "VitePress"
    dialect = Dialect(slug=_slug)
    includes = re.compile(r"<!--\s*@include:|^<[A-Z]\w*[^<>]*/>", re.M)

    def __init__(self, folder: Folder, top: str, objects: list[Settings]) -> None:
        super().__init__(folder, top)
        settings: Settings = {}
        for each in reversed(objects):
            if not each.keys() & {"items", "link"}:  # a sidebar has a `base` of its own
                settings |= each
        self.sources = [joined(top, text_at(settings, "srcDir"))]
        self.statics.append(joined(self.sources[0], text_at(settings, "publicDir", "public")))
        self.base = base_of(text_at(settings, "base"))
        rewrites = settings.get("rewrites", {})
        self._rewrites = rewrites if isinstance(rewrites, dict) else {}
        self.has_unknown_routes = COMPUTED in (
            settings.get("srcDir"),
            rewrites,
            *self._rewrites.values(),
        )
        self._dynamic: list[str] = []

    @classmethod
    def at(cls, folder: Folder, top: str) -> Generator | None:
        home = joined(top, ".vitepress")
        configs = [path for path in folder.walk(home) if _CONFIG.fullmatch(path, len(home) + 1)]
        if not configs:
            return None
        return cls(folder, top, [x for path in configs for x in script_objects(folder.read(path))])

    def find_routes(self) -> Iterator[tuple[str, str]]:
        for name, path in self.files_in(self.sources[0]):
            if not name.endswith(".md"):
                continue
            stem = "/" + stem_of(self._after_rewrites(name))
            if "[" in stem:
                self._dynamic.append(re.sub(r"\\\[.*?\\\]", ".+", re.escape(stem)))
            else:
                yield f"{stem}.html", path

    def _after_rewrites(self, name: str) -> str:
        for old in self._rewrites:
            if new := _rewritten(name, old, text_at(self._rewrites, old)):
                return new
        return name

    def resolve(self, page: str, link: str, *, is_markdown: bool) -> Target:
        if _BUNDLED.search(link):
            path = joined(self.sources[0], link) if link.startswith("/") else beside(page, link)
            if self.folder.has_file(path):
                return Target(path)
        if is_markdown and link.endswith(".md"):
            link = f"{stem_of(link)}.html"
        elif link.endswith("/index"):
            link += ".html"
        if link.startswith("/") and (is_markdown or not link.startswith(self.base)):
            link = self.base + link[1:]
        target = super().resolve(page, link, is_markdown=is_markdown)
        if target.lack and target.path.endswith(".html"):
            return target._replace(path=f"{stem_of(target.path)}.md")
        return target

    def may_build(self, route: str) -> bool:
        stem = route.removesuffix(".html")
        return any(re.fullmatch(each, x) for each in self._dynamic for x in (stem, f"{stem}/index"))
