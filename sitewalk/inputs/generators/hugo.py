"""Hugo: links are URLs, and only `ref`, `relref` and a render hook turn a file's name into one."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

from sitewalk.errors import UsageError
from sitewalk.extract.dialects import Dialect, github_slug, replace_outside_code
from sitewalk.inputs.folders import Folder
from sitewalk.inputs.generators.configs import (
    Settings,
    front_matter,
    is_true,
    list_at,
    table_at,
    text_at,
)
from sitewalk.inputs.generators.generator import (
    Generator,
    Target,
    base_of,
    below,
    beside,
    first_config,
    folders_above,
    is_markdown,
    joined,
    read_settings,
    stem_of,
)

_ENDINGS = (".toml", ".yaml", ".yml", ".json")
_REF = "{ref}"
"""Starts the link that stands for a `ref` or `relref` shortcode."""
_ARGUMENTS = r"(?:[^}]|\}(?!\})){0,2000}?"
_SHORTCODES = "|".join(
    (
        r"(?P<front_matter>\A\+\+\+\n(?s:.*?)\n\+\+\+)",
        r"""\{\{[<%]\s*(?:rel)?ref\s+(?:path=)?["`]?(?P<ref>[^"`\n]{0,999}?)["`]?\s*[>%]\}\}""",
        rf"\{{\{{<\s*(?P<name>\w[\w/-]*+){_ARGUMENTS}\}}\}}"
        r"(?P<inner>(?:(?!\{\{<\s*(?P=name)\s)(?s:.)){0,20000}?)\{\{<\s*/\s*(?P=name)\s*>\}\}",
        r"(?:\]\(|\]: *|(?:href|src)=|https?://)[^\s(){]{0,500}\{\{[<%](?!\s*(?:rel)?ref\s)",
        rf"""\{{\{{<\s*figure\s{_ARGUMENTS}\bsrc="(?P<image>[^"\s]+)"{_ARGUMENTS}\}}\}}""",
        rf"\{{\{{[<%]{_ARGUMENTS}\}}\}}",
    )
)
_LISTINGS = re.compile(r".*/(?:index\.(?:xml|json)|sitemap\.xml|page/\d+)")
_LEAF = re.compile(r"(?:^|/)index(?:\.[\w-]+)?\.(?:md|markdown|html)$")
_PAGE_ENDINGS = (".html", ".adoc", ".org", ".rst", ".pdc")


def _as_commonmark(text: str) -> str:
    return replace_outside_code(_SHORTCODES, _without_shortcode, text)


def _without_shortcode(found: re.Match[str]) -> str:
    if found["ref"] is not None:
        path, mark, fragment = found["ref"].partition("#")
        return quote(_REF + path if path else "") + mark + fragment
    if found["name"] and not found["name"].startswith(("highlight", "code")):
        # Its text is as a rule made Markdown, and any HTML in it is shown as an example.
        before = "\n" * found.string.count("\n", found.start(), found.start("inner"))
        return before + _as_commonmark(found["inner"]).replace("<", "&lt;")
    if found["image"]:
        return f"![]({found['image']})"
    if not found[0].startswith(("{{", "+++")):  # a link that a shortcode completes is none
        return " "
    return ""


def _lowered(settings: Any) -> Any:
    """Hugo's keys are the same in any letter case."""
    return {str(key).lower(): value for key, value in table_at(settings).items()}


def _urlized(name: str) -> str:
    return re.sub(r"[^\w./\\#+~@-]", "", re.sub(r"\s+", "-", name.strip())).lower()


class Hugo(Generator):
    name = "Hugo"
    dialect = Dialect(slug=lambda text: github_slug(text.strip()), prepare=_as_commonmark)
    includes = re.compile(r"\{\{[<%]\s*(?!/|(?:ref|relref|figure|highlight)\b)\w")

    def __init__(self, folder: Folder, top: str, settings: Settings) -> None:
        super().__init__(folder, top)
        self._settings = settings
        self.base = base_of(text_at(settings, "baseurl"))
        self._default = text_at(settings, "defaultcontentlanguage", "en").lower()
        self._languages = _lowered(settings.get("languages"))
        self._contents = {joined(top, text_at(settings, "contentdir", "content")): self._default}
        for language, own in self._languages.items():
            if path := text_at(_lowered(own), "contentdir"):
                self._contents[joined(top, path)] = language
        self.sources = sorted(self._contents, key=lambda x: self._contents[x] != self._default)
        themes = joined(top, text_at(settings, "themesdir", "themes"))
        tops = [top, *(joined(themes, name) for name in list_at(settings, "theme"))]
        self.statics += [joined(top, each) for each in list_at(settings, "staticdir")]
        self.statics += [joined(x, name) for x in tops for name in ("static", "assets")]
        self.templates = [*(joined(each, "layouts") for each in tops), joined(top, "_vendor")]
        module = _lowered(settings.get("module"))
        self._has_remote_theme = "imports" in module or not all(map(folder.names_in, tops))
        self.has_unknown_routes = "mounts" in module

    @classmethod
    def at(cls, folder: Folder, top: str) -> Generator | None:
        settings: Settings = {}
        if config := first_config(folder, top, [f"hugo{ending}" for ending in _ENDINGS]):
            settings = _lowered(read_settings(folder, config))
        elif config := first_config(folder, top, [f"config{ending}" for ending in _ENDINGS]):
            with suppress(UsageError):  # many programs have a file of that name
                settings = _lowered(read_settings(folder, config))
        for path in folder.walk(joined(top, "config/_default")):
            if path.endswith(_ENDINGS):
                key = stem_of(posixpath.basename(path))
                own = _lowered(read_settings(folder, path))
                settings |= own if key in ("hugo", "config") or key in own else {key: own}
        is_hugo = "baseurl" in settings or posixpath.basename(config or "").startswith("hugo")
        return cls(folder, top, settings) if is_hugo else None

    def find_routes(self) -> Iterator[tuple[str, str]]:
        for content, language in self._contents.items():
            files = [x for x in self.files_in(content) if self._content_of(x[1]) == content]
            bundles: dict[str, list[str]] = {}
            leaves = {posixpath.dirname(x) for x, _ in files if _LEAF.search(x)} - {""}
            for name, path in files:
                if not _LEAF.search(name) and leaves.intersection(folders_above(name)):
                    continue  # a resource of a bundle, even if it is Markdown
                if posixpath.basename(name) == "_content.gotmpl":
                    self.has_unknown_routes = True
                elif is_markdown(name) or name.endswith(_PAGE_ENDINGS):
                    routes = list(self._routes_of_page(name, path, language))
                    yield from ((route, path) for route in routes)
                    if posixpath.basename(name).startswith(("index.", "_index.")):
                        bundles.setdefault(posixpath.dirname(name), []).extend(routes[:1])
            for name, path in files:
                if not is_markdown(name):
                    yield from ((route, path) for route in _routes_of_resource(name, bundles))
        for prefix in ("", *map(self._prefix, self._languages)):
            yield f"{prefix}/", self.sources[0]

    def _content_of(self, path: str) -> str:
        holders = [each for each in self._contents if below(path, each) is not None]
        return max(holders, key=len, default=self.sources[0])

    def _routes_of_page(self, name: str, path: str, language: str) -> Iterator[str]:
        matter = _lowered(front_matter(self.folder.read(path)))
        if is_true(matter.get("draft")) and not is_true(self._settings.get("builddrafts")):
            return
        stem, suffix = posixpath.splitext(stem_of(name))
        if suffix[1:].lower() in self._languages:
            language = suffix[1:].lower()
        else:
            stem += suffix
        prefix = self._prefix(language)
        if url := text_at(matter, "url"):
            route = url if url.startswith("/") else f"{prefix}/{url}"
            route = route if posixpath.splitext(route)[1] else route.rstrip("/") + "/"
        else:
            route = prefix + self._usual_route(stem, matter)
        yield route
        for alias in list_at(matter, "aliases"):
            yield beside(route.rstrip("/"), alias)
            yield prefix + beside(route.rstrip("/"), alias)

    def _prefix(self, language: str) -> str:
        in_subfolder = is_true(self._settings.get("defaultcontentlanguageinsubdir"))
        return f"/{language}" if in_subfolder or language != self._default else ""

    def _usual_route(self, stem: str, matter: Settings) -> str:
        *folders, name = stem.split("/")
        kind = "section" if name == "_index" else "page"
        if name in ("index", "_index"):
            name = folders.pop() if folders else ""
        slug = text_at(matter, "slug") if kind == "page" else ""
        permalinks = _lowered(self._settings.get("permalinks"))
        patterns = table_at(permalinks, kind) | (permalinks if kind == "page" else {})
        section = folders[0] if folders else name if kind == "section" else "/"
        route = "/".join([*folders, slug or name])
        if pattern := text_at(patterns, section.lower()):
            route = self._permalink(pattern, folders, name, matter)
        keeps_case = is_true(self._settings.get("disablepathtolower"))
        route = "/" + (route.replace(" ", "-") if keeps_case else _urlized(route)).strip("/")
        if kind == "page" and is_true(self._settings.get("uglyurls")):
            return f"{route}.html"
        return route.rstrip("/") + "/"

    def _permalink(self, pattern: str, folders: list[str], name: str, matter: Settings) -> str:
        slug = text_at(matter, "slug")
        title = text_at(matter, "title")
        date = matter.get("date", "")
        day = "" if isinstance(date, dict | list) else str(date)
        values = {
            "year": day[:4],
            "month": day[5:7],
            "day": day[8:10],
            "section": folders[0] if folders else name,
            "sections": "/".join(folders),
            "title": title,
            "slug": slug or title,
            **dict.fromkeys(("filename", "contentbasename"), name),
            **dict.fromkeys(("slugorfilename", "slugorcontentbasename"), slug or name),
        }
        if not all(map(values.get, re.findall(r":(\w+\[?)", pattern))):
            self.has_unknown_routes = True
        return re.sub(r":(\w+)", lambda token: values.get(token[1], ""), pattern)

    def resolve(self, page: str, link: str, *, is_markdown: bool) -> Target:
        if link.startswith(_REF):
            target = self._page_named(page, link.removeprefix(_REF))
            is_unknown = target.lack and self.has_unknown_routes
            return Target(target.path, "unknown") if is_unknown else target
        return super().resolve(page, link, is_markdown=is_markdown)

    def has_more_anchors(self, page: str, text: str) -> bool:
        has_own_template = bool(_lowered(front_matter(text)).keys() & {"type", "layout"})
        return has_own_template or super().has_more_anchors(page, text)

    def file_link(self, page: str, link: str) -> Target | None:
        if not (self._has_render_hook or self._has_remote_theme):
            return None
        target = self._page_named(page, link)
        if target.lack:
            return target if is_markdown(link) else None
        if self._has_render_hook or not is_markdown(link):
            return target
        return Target(target.path, "unknown")

    @cached_property
    def _has_render_hook(self) -> bool:
        """Say whether links go through a template, which as a rule looks for their files."""
        hooks = _lowered(_lowered(self._settings.get("markup")).get("goldmark"))
        link_hook = _lowered(_lowered(hooks.get("renderhooks")).get("link"))
        is_asked_for = link_hook.get("useembedded") in ("always", "fallback")
        is_asked_for |= is_true(link_hook.get("enabledefault"))
        layouts = (path for top in self.templates for path in self.folder.walk(top))
        return is_asked_for or len(self._languages) > 1 or any("/render-link" in x for x in layouts)

    def _page_named(self, page: str, name: str) -> Target:
        """Find a page as `ref` does: beside this one, from the top, or by its name alone."""
        content = self._content_of(page)
        places = [] if name.startswith("/") else [beside(page, name)]
        if posixpath.basename(page).startswith("index.") and places:
            places.append(beside(posixpath.dirname(page), name))
        places.append(joined(content, name))
        language = posixpath.splitext(stem_of(page))[1]
        for place in places:
            if found := self._by_name.get(self._name_of(place)):
                return Target(next((x for x in found if stem_of(x).endswith(language)), found[0]))
            if self.folder.has_file(place):
                return Target(place)
        ending = "/" + self._name_of(name)
        for known, found in self._by_name.items():
            if "/" not in ending[1:] and known.endswith(ending):
                return Target(found[0])
        is_section = "/" not in (below(places[-1], content) or "/")
        if is_section and self.folder.names_in(places[-1]):
            return Target(places[-1])
        return Target(places[0], "no-route" if self.folder.has_file(places[0]) else "no-file")

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        """The pages by `_name_of`. A page's translations share its name."""
        pages: dict[str, list[str]] = {}
        for path in sorted(filter(is_markdown, self._own_routes), key=len):
            pages.setdefault(self._name_of(path), []).append(path)
        return pages

    def _name_of(self, path: str) -> str:
        name = (stem_of(path) if is_markdown(path) else path).lower().replace(" ", "-")
        stem, suffix = posixpath.splitext(name)
        return re.sub(r"/_?index$", "", stem if suffix[1:] in self._languages else name)

    def at_route(self, route: str) -> Target:
        """Each top folder is a page even with no `_index.md`."""
        target = super().at_route(route)
        names = route.strip("/").split("/")
        if target.lack and len(names) == 1 + (names[0] in self._languages):
            for content in self.sources:
                if self.folder.names_in(joined(content, names[-1])):
                    return Target(joined(content, names[-1]))
        return target

    def may_build(self, route: str) -> bool:
        names = [name for name in route.split("/") if name and name not in self._languages]
        if not names or _LISTINGS.fullmatch(route):
            return True
        taxonomies = table_at(self._settings, "taxonomies").values() or ("tags", "categories")
        if names[0] in list(taxonomies):
            return True
        is_file = posixpath.splitext(route)[1] not in ("", ".html", ".md")
        is_in_content = any(self.folder.names_in(joined(x, names[0])) for x in self.sources)
        is_in_static = any(self.folder.names_in(joined(x, names[0])) for x in self.statics)
        return self._has_remote_theme and is_file and not (is_in_content or is_in_static)


def _routes_of_resource(name: str, bundles: dict[str, list[str]]) -> Iterator[str]:
    """Yield the routes of a file that is no page: under its bundle's, and as it is named."""
    folder = next((each for each in folders_above(name) if each in bundles), "")
    for route in bundles.get(folder, ()):
        yield beside(route, below(name, folder) or "")
    yield f"/{name}"
