"""Seeds that are files and folders: where each is served, and the pages that it holds."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from sitewalk.config.seeds import HTML_ENDINGS, MARKDOWN_ENDINGS
from sitewalk.errors import UsageError
from sitewalk.extract.document import Document
from sitewalk.inputs.folders import INDEXES, Folder, is_inside, shown_path
from sitewalk.logs import log
from sitewalk.safetext import counted, printable, redact_written
from sitewalk.standards.bases import is_stand_in, stand_in

_PAGE_ENDINGS = HTML_ENDINGS + MARKDOWN_ENDINGS
_DOTTED_AND_READ = (".github", ".well-known")
_MOST_READ = 2 * 1024**2


class PathSeeds(NamedTuple):
    """What some paths come to."""

    folders: dict[str, dict[str, Any]]
    """The value of the option `folders`."""
    starts: list[str]
    """The URLs at which a visitor starts."""
    others: list[str]
    """The other pages of builds, which links may or may not lead to."""


def path_seeds(words: Sequence[Any], base: str | None) -> PathSeeds:
    """Each build is a site. All else is one site of sources, whose root is the work tree's."""
    builds: dict[str, list[str]] = {}
    sources: dict[str, list[str]] = {}
    for path in dict.fromkeys(map(_existing, words)):
        is_build, pages = _contents(path, base is not None)
        (builds if is_build else sources)[path] = pages
    if base and len(builds) > 1:
        root = os.path.commonpath([_folder_of(path) for path in builds])
        if root not in builds and any(map(os.path.isdir, builds)):
            raise UsageError("--base is the address of one build: give that folder alone")
        builds = {root: [page for pages in builds.values() for page in pages]}
    sites = [(_folder_of(path), True, pages) for path, pages in builds.items()]
    if sources:
        root = _root_of(list(sources), widen=bool(builds) or not base)
        sites.append((root, False, [page for pages in sources.values() for page in pages]))
    seeds = PathSeeds({}, [], [])
    for number, (root, is_build, pages) in enumerate(sites, 1):
        folder = Folder(base if base and number == 1 else stand_in(number), root, is_build)
        seeds.folders[folder.base] = {"path": root, "is_build": is_build}
        _add_pages(seeds, folder, [_relative(page, root) for page in dict.fromkeys(pages)])
    return seeds


def _existing(word: Any) -> str:
    path = os.fspath(word) if isinstance(word, os.PathLike) else word
    if not isinstance(path, str) or ("://" in path and not path.lower().startswith("file:")):
        raise UsageError("give either files and folders or URLs: --base says where a folder is")
    if path.lower().startswith("file:") and urlsplit(path).netloc in ("", "localhost"):
        path = unquote(urlsplit(path).path)
        path = path.lstrip("/") if os.name == "nt" else path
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
    """Whether it is a build, and its pages. A build's HTML counts even if git ignores it."""
    if not os.path.isdir(path):
        return has_base and _is_html(path), [path]
    known = _git(path, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = (os.path.normpath(os.path.join(path, name)) for name in (known or "").split("\0"))
    pages = [name for name in names if _is_page(name) and os.path.isfile(name)]
    indexes = list(filter(os.path.isfile, (os.path.join(path, name) for name in INDEXES)))
    if not pages or has_base or not set(indexes) <= set(pages):
        walked = list(_walk(path))
        kept = walked if known is None else [*filter(_is_html, walked), *pages]
        pages = kept or walked  # all of it is ignored, and yet it was named
    if not pages:
        raise UsageError(f"{shown_path(path)} holds no HTML or Markdown file")
    pages = sorted(set(pages))
    html = sum(map(_is_html, pages))
    is_site = indexes and 2 * html >= len(pages) and not os.path.exists(os.path.join(path, ".git"))
    if is_site or html == len(pages) or (has_base and html):
        return True, pages
    if templates := set(filter(_is_template, pages)):
        log.info("Leaving out %s.", counted(len(templates), "HTML template"))
    return False, [page for page in pages if page not in templates]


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
            return file.read(_MOST_READ)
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
    """Sources link to the rest of their work tree, or else of the working folder."""
    root = os.path.commonpath([_folder_of(path) for path in paths])
    if not widen:
        return root
    top = _git(root, "rev-parse", "--show-toplevel")
    wider = os.path.realpath(top.removesuffix("\n") if top else os.getcwd())
    return wider if is_inside(root, wider) else root


def _git(folder: str, *words: str) -> str | None:
    """None outside a work tree, or without git."""
    command = ["git", "-c", "core.fsmonitor=false", "-C", folder, *words]
    # In a hook these name the repository, and git would take `folder` for its top.
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_INDEX_FILE")}
    try:
        done = subprocess.run(command, capture_output=True, check=True, env=variables)
    except (OSError, subprocess.CalledProcessError):
        return None
    return os.fsdecode(done.stdout)


def _add_pages(seeds: PathSeeds, folder: Folder, pages: list[str]) -> None:
    if not folder.is_build:
        seeds.starts.extend(map(folder.url_of, pages))
        return
    home = next((name for name in INDEXES if name in pages), None)
    spell = _spelling(folder)
    seeds.starts.extend([folder.base] if home else map(spell, pages))
    seeds.others.extend(spell(page) for page in pages if home and page != home)


def _spelling(folder: Folder) -> Callable[[str], str]:
    """A file has several URLs. The one to use is the one that the home page's links would."""
    spellings = []
    if (home := folder.find(folder.base)).kind == "file":
        page = Document(folder.base, _start_of(os.path.join(folder.path, home.path)))
        _suggest_base(folder, page)
        urls = {link.url.partition("?")[0] for link in page.links if folder.holds(link.url)}
        # A doubled slash finds the file too, but changes where its relative links lead.
        found = ((url, folder.find(url)) for url in urls - {folder.base} if url.count("//") == 1)
        spellings = [(url, entry.path) for url, entry in found if entry.kind == "file"]

    def mostly_named(are_indexes: bool) -> bool | None:
        named = [
            url.lower().endswith(HTML_ENDINGS)
            for url, path in spellings
            if _is_html(path) and (os.path.basename(path) in INDEXES) == are_indexes
        ]
        return 2 * sum(named) >= len(named) if named else None

    names_index = mostly_named(True)
    has_ending = mostly_named(False) is not False
    linked = {path: url for url, path in sorted(spellings)}

    def spell(path: str) -> str:
        name = os.path.basename(path)
        if path in linked:
            return linked[path]
        if name in INDEXES:
            url = folder.url_of(path if names_index else path.removesuffix(name))
        else:
            url = folder.url_of(path if has_ending else path.removesuffix(".html"))
        return url if folder.find(url).path == path else folder.url_of(path)

    return spell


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
