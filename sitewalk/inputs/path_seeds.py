"""Seeds that are files and folders: where each is served, and the pages that it holds."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from sitewalk.config.seeds import HTML_ENDINGS, MARKDOWN_ENDINGS, quoted
from sitewalk.errors import UsageError
from sitewalk.extract.document import Document
from sitewalk.inputs import git
from sitewalk.inputs.folders import INDEXES, Folder, is_inside, shown_path
from sitewalk.inputs.generators import Generators
from sitewalk.inputs.generators.generator import folders_above
from sitewalk.logs import log
from sitewalk.safetext import counted, printable, redact_written
from sitewalk.standards.bases import is_stand_in, stand_in

_PAGE_ENDINGS = HTML_ENDINGS + MARKDOWN_ENDINGS
_DOTTED_AND_READ = (".github", ".well-known")
_MAX_READ = 2 * 1024**2


class PathSeeds(NamedTuple):
    """The sites and seeds that some paths stand for."""

    folders: dict[str, dict[str, Any]]
    """The value of the option `folders`."""
    starts: list[str]
    """The URLs at which a visitor starts."""
    others: list[str]
    """The other pages of builds, which links may or may not lead to."""


class _Site(NamedTuple):
    root: str
    is_build: bool
    pages: list[str]


def path_seeds(words: Sequence[Any], base: str | None, root: str | None = None) -> PathSeeds:
    """Turn files and folders into sites and seeds.

    `base` is the address of the first site, and `root` the folder at which absolute paths start.
    """
    if root is not None:
        if not os.path.isdir(root):
            raise UsageError(f"--root takes a folder, and {quoted(root)} is none")
        root = os.path.realpath(root)
    seeds = PathSeeds({}, [], [])
    for number, site in enumerate(_group_into_sites(words, base, root), 1):
        address = base if base and number == 1 else stand_in(number)
        seeds.folders[address] = {"path": site.root, "is_build": site.is_build}
        pages = [_relative(page, site.root) for page in dict.fromkeys(site.pages)]
        folder = Folder(address, site.root, site.is_build)
        if not site.is_build:
            folder.root = root and _relative(root, site.root).removesuffix(".")
            seeds.folders[address] |= _settings_of_sources(folder, pages)
        _add_pages(seeds, folder, pages)
    return seeds


def _group_into_sites(words: Sequence[Any], base: str | None, root: str | None) -> list[_Site]:
    """Make a site of each build, and one of all the sources, rooted at their work tree."""
    builds: dict[str, list[str]] = {}
    sources: dict[str, list[str]] = {}
    for path in dict.fromkeys(map(_existing_path, words)):
        is_build, pages = _contents(path, base is not None)
        if is_build:
            builds[path] = pages
        else:
            sources[path] = pages
    if root and builds:
        if outside := next((path for path in builds if not is_inside(path, root)), None):
            raise UsageError(f"{shown_path(outside)} is a built site, and is not inside --root")
        builds = {root: list(chain(*builds.values()))}
    if base and len(builds) > 1:
        top = os.path.commonpath([_folder_of(path) for path in builds])
        if top not in builds and any(map(os.path.isdir, builds)):
            raise UsageError("--base is the address of one build: give that folder alone")
        builds = {top: list(chain(*builds.values()))}
    sites = [_Site(_folder_of(path), True, pages) for path, pages in builds.items()]
    if sources:
        top = _root_of([*sources, root] if root else [*sources], widen=bool(builds) or not base)
        sites.append(_Site(top, False, list(chain(*sources.values()))))
    return sites


def _existing_path(word: Any) -> str:
    path = os.fspath(word) if isinstance(word, os.PathLike) else word
    if not isinstance(path, str) or ("://" in path and not path.lower().startswith("file:")):
        raise UsageError("give either files and folders or URLs: --base says where a folder is")
    if path.lower().startswith("file:") and urlsplit(path).netloc in ("", "localhost"):
        path = unquote(urlsplit(path).path)
        if os.name == "nt":
            path = path.lstrip("/")
    if not os.path.exists(path):
        shown = printable(redact_written(path))[:200]
        raise UsageError(f"{shown!r} is not a valid seed: there is no such file or folder")
    if os.path.isdir(path):
        return os.path.realpath(path)
    if not path.lower().endswith(_PAGE_ENDINGS):
        raise UsageError(f"{path!r} is not a valid seed: it is neither HTML nor Markdown")
    folder, name = os.path.split(path)
    return os.path.join(os.path.realpath(folder), name)


def _contents(path: str, has_base: bool) -> tuple[bool, list[str]]:
    """Return whether a file or folder is a build, and its pages."""
    if not os.path.isdir(path):
        return has_base and _is_html(path), [path]
    pages = sorted(set(_find_pages(path, has_base)))
    if not pages:
        raise UsageError(f"{shown_path(path)} holds no HTML or Markdown file")
    if _is_build(path, pages, has_base):
        return True, pages
    if templates := set(filter(_is_template, pages)):
        log.info("Leaving out %s.", counted(len(templates), "HTML template"))
    return False, [page for page in pages if page not in templates]


def _find_pages(folder: str, has_base: bool) -> list[str]:
    """List the pages that git does not ignore. A build's HTML counts even if it does."""
    listed = git.files_not_ignored(folder)
    if listed is None:
        return list(_walk(folder))
    paths = (os.path.normpath(os.path.join(folder, name)) for name in listed)
    pages = [path for path in paths if _is_page(path) and os.path.isfile(path)]
    ignores_index = not set(_indexes_in(folder)) <= set(pages)
    if pages and not has_base and not ignores_index:
        return pages
    walked = list(_walk(folder))
    pages += filter(_is_html, walked)
    return pages or walked  # all of it is ignored, and yet it was named


def _is_build(folder: str, pages: list[str], has_base: bool) -> bool:
    html_count = len(list(filter(_is_html, pages)))
    if html_count == len(pages):
        return True
    if has_base and html_count:
        return True
    if os.path.exists(os.path.join(folder, ".git")):
        return False
    return bool(_indexes_in(folder)) and 2 * html_count >= len(pages)


def _indexes_in(folder: str) -> list[str]:
    paths = (os.path.join(folder, name) for name in INDEXES)
    return list(filter(os.path.isfile, paths))


def _is_template(path: str) -> bool:
    if not _is_html(path) or os.path.islink(path):
        return False
    start = _start_of(path)
    return b"{{" in start or b"{%" in start


def _start_of(path: str) -> bytes:
    try:
        if not os.path.isfile(path):  # a pipe would never end
            return b""
        with open(path, "rb") as file:
            return file.read(_MAX_READ)
    except OSError as error:
        raise UsageError(f"cannot read {shown_path(path)}: {error.strerror}") from None


def _walk(path: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise UsageError(f"cannot read {shown_path(error.filename)}: {error.strerror}")

    for folder, folders, files in os.walk(path, onerror=refuse):
        folders[:] = [
            name
            for name in folders
            if name != "node_modules" and (name[0] != "." or name in _DOTTED_AND_READ)
        ]
        yield from (os.path.join(folder, name) for name in files if _is_page(name))


def _root_of(paths: list[str], *, widen: bool) -> str:
    """Find the root of some sources.

    `widen` goes up to their work tree. With none, it goes to the working folder or their config.
    """
    root = os.path.commonpath([_folder_of(path) for path in paths])
    if not widen:
        return root
    top = git.work_tree(root)
    if top and is_inside(root, top):
        return top
    roots = [root, *filter(partial(_builds, paths[0]), map(str, Path(root).parents))][:2]
    here = os.path.realpath(os.getcwd())
    return here if is_inside(roots[-1], here) else roots[-1]


def _builds(path: str, top: str) -> bool:
    """Say whether a site generator whose config is in `top` has a path among its sources."""
    with suppress(UsageError):  # a folder further up may be anyone's
        sites = Generators(Folder(stand_in(1), top, is_build=False)).at("")
        return any(site.holds(_relative(path, top)) for site in sites)
    return False


def _settings_of_sources(folder: Folder, pages: list[str]) -> dict[str, Any]:
    """Read the generators' configs now, so that a bad one is refused, and ask git what it hides."""
    generators = Generators(folder)
    for site in dict.fromkeys(filter(None, map(generators.of, pages))):
        where = shown_path(os.path.normpath(os.path.join(folder.path, site.top)))
        log.info("%s/ has a config of %s, so its rules resolve the links.", where, site.name)
    named = {*pages, *chain.from_iterable(map(folders_above, pages))}
    ignored = git.ignored_paths(folder.path)
    # A generator builds the files that are there, whether or not git has them.
    hidden = {"ignored": [x for x in ignored if x not in named and not generators.of(x)]}
    return hidden if folder.root is None else {**hidden, "root": folder.root}


def _add_pages(seeds: PathSeeds, folder: Folder, pages: list[str]) -> None:
    if not folder.is_build:
        seeds.starts.extend(map(folder.url_of, pages))
        return
    home = next((name for name in INDEXES if name in pages), None)
    spelling = _Spelling(folder)
    if home is None:
        seeds.starts.extend(map(spelling.url_of, pages))
        return
    seeds.starts.append(folder.base)
    seeds.others.extend(spelling.url_of(page) for page in pages if page != home)


class _Spelling:
    """Picks, from the several URLs of a build's file, the one that the home page would link to."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        links = _home_links(folder)
        self._linked = {path: url for url, path in sorted(links.items())}
        index_urls = []
        page_urls = []
        for url, path in links.items():
            if os.path.basename(path) in INDEXES:
                index_urls.append(url)
            elif _is_html(path):
                page_urls.append(url)
        self._names_indexes = bool(index_urls) and _mostly_end_in_html(index_urls)
        self._keeps_endings = _mostly_end_in_html(page_urls)

    def url_of(self, path: str) -> str:
        if path in self._linked:
            return self._linked[path]
        url = self._folder.url_of(self._shortened(path))
        if self._folder.find(url).path == path:
            return url
        return self._folder.url_of(path)

    def _shortened(self, path: str) -> str:
        name = os.path.basename(path)
        if name in INDEXES:
            return path if self._names_indexes else path.removesuffix(name)
        return path if self._keeps_endings else path.removesuffix(".html")


def _mostly_end_in_html(urls: list[str]) -> bool:
    return 2 * len(list(filter(_is_html, urls))) >= len(urls)


def _home_links(folder: Folder) -> dict[str, str]:
    """Map each URL that the home page links to in the folder to the path of its file."""
    home = folder.find(folder.base)
    if home.kind != "file":
        return {}
    page = Document(folder.base, _start_of(os.path.join(folder.path, home.path)))
    _suggest_base(folder, page)
    urls = {link.url.partition("?")[0] for link in page.links if folder.holds(link.url)}
    # A doubled slash finds the file too, but changes where its relative links lead.
    entries = {url: folder.find(url) for url in urls - {folder.base} if url.count("//") == 1}
    return {url: entry.path for url, entry in entries.items() if entry.kind == "file"}


def _suggest_base(folder: Folder, home: Document) -> None:
    canonical = home.doc.select_one('link[rel=canonical][href^="http"]')
    if canonical and is_stand_in(folder.base):
        log.warning(
            "the home page says that it lives at %s: with that as --base, links to there are "
            "answered from the folder",
            canonical.attr("href"),
        )


def _folder_of(path: str) -> str:
    return path if os.path.isdir(path) else os.path.dirname(path)


def _relative(path: str, root: str) -> str:
    return os.path.relpath(path, root).replace(os.sep, "/")


def _is_page(name: str) -> bool:
    return name.lower().endswith(_PAGE_ENDINGS)


def _is_html(name: str) -> bool:
    return name.lower().endswith(HTML_ENDINGS)
