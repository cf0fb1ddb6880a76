"""The steps of migrations that change data. No other code knows what an older format held."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from sitewalk.store.migration import Migration
from sitewalk.tasks import to_json

_OLD_RECIPE = ("crawl", "format_1_fingerprints")
"""Format 2 set this note in a store that began in format 1, or took pages from one by --since."""


def record_content_option(migration: Migration) -> None:
    """Format 1 chose the main content by its markup, which is no longer the default."""
    if migration.start != 1:
        return
    if settings := migration.note("crawl", "settings"):
        settings["values"].setdefault("content", "markup")
        migration.set_note("crawl", "settings", settings)


def record_shell_as_notice(migration: Migration) -> None:
    """Formats 1 and 2 had a note of its own for a seed that needs JavaScript."""
    if not migration.note("crawl", "seed_is_shell"):
        return
    if not migration.note("notices", "render_js"):
        text = "a seed looks empty without JavaScript: try --render-js"
        migration.set_note("notices", "render_js", {"text": text})
    migration.drop_note("crawl", "seed_is_shell")


def keep_only_cut_traps(migration: Migration) -> None:
    """Format 2 grouped URLs in other ways. What it cut is still reported, and the rest goes."""
    sql = "SELECT name, value FROM notes WHERE topic = 'trap_families'"
    for name, value in migration.rows(sql):
        family = msgspec.json.decode(value)
        if flags := _trap_flags(family):
            counts = {key: family.get(key, 0) for key in ("fetched", "fruitless")}
            migration.set_note("trap_cuts", name, {**counts, "flags": flags})
    migration.write("DELETE FROM notes WHERE topic = ?", [("trap_families",), ("trap_marks",)])


def _trap_flags(family: dict[str, Any]) -> list[str]:
    """Return the flags that leave out what was cut. A tally is [fruitful, streak, cut at]."""
    root = family["root"]
    was_cut = family.get("overall", [0, 0, 0])[2] > 0
    if family["kind"] != "query":
        return ["--exclude", _trap_pattern(family)] if was_cut else []
    flags = ["--exclude", rf"re:^{re.escape(root)}\?.*&"] if was_cut else []
    for name, (fruitful, _, cut_at) in family.get("values", {}).items():
        if not cut_at:
            continue
        if not name:
            flags += ["--exclude", f"{root}?"]
        elif fruitful <= 1 and not name.startswith("-"):
            flags += ["--ignore-param", name]
        else:
            flags += ["--exclude", rf"re:^{re.escape(root)}\?(.*&)?{re.escape(name)}="]
    return flags


def _trap_pattern(family: dict[str, Any]) -> str:
    root = family["root"]
    words = "|".join(map(re.escape, family.get("words", [])))
    if family["kind"] == "path":
        return f"re:/({words})/({words})/"
    if family["kind"] == "subdomain":
        return rf"re:^https?://(?!({words})[:/])[^/]+\.{re.escape(root)}[:/]"
    parts = re.split(r"\{(?:year|month|day)\}", root)
    return "re:^" + r"\d+".join(map(re.escape, parts)) + "$"


def upgrade_format_1_rows(migration: Migration) -> None:
    """Rewrite the rows that format 1 wrote, which format 2 left as they were."""
    if migration.start != 1 and not migration.note(*_OLD_RECIPE):
        return
    _move_nesting_out_of_user_data(migration)
    _recompute_fingerprints(migration)
    migration.rebuild_search_index()  # it lacked the names of headings and anchors
    migration.drop_note(*_OLD_RECIPE)


def _move_nesting_out_of_user_data(migration: Migration) -> None:
    sql = """SELECT id, request FROM urls
        WHERE id > ? AND kind <> 'page' AND request IS NOT NULL ORDER BY id"""
    for rows in migration.slices(sql):
        changed = []
        for id, request in rows:
            marks = msgspec.json.decode(request).get("user_data", {})
            if "nesting" in marks:
                extras = {"loaded_by": marks.get("stylesheet_of"), "nesting": marks["nesting"]}
                changed.append((to_json(extras), id))
        migration.write("UPDATE urls SET request = ? WHERE id = ?", changed)


def _recompute_fingerprints(migration: Migration) -> None:
    sql = """SELECT seq, data, text FROM contents
        WHERE seq > ? AND data LIKE '%"fingerprint"%' ORDER BY seq"""
    for rows in migration.slices(sql):
        changed = []
        for seq, data, text in rows:
            # The results of other extractors are not decoded, so that they stay byte for byte.
            details = msgspec.json.decode(data, type=dict[str, msgspec.Raw])
            seo = msgspec.json.decode(details.get("seo", b"null"))
            if _has_built_in_fingerprint(seo):
                seo["fingerprint"] = _main_content_fingerprint(seo, text)
                changed.append((to_json({**details, "seo": seo}), seq))
        migration.write("UPDATE contents SET data = ? WHERE seq = ?", changed)


def _has_built_in_fingerprint(seo: Any) -> bool:
    """A user's own extractor may have the name `seo`, and give anything."""
    if not isinstance(seo, dict):
        return False
    fields = {"fingerprint": str, "excerpt": str, "article_word_count": int}
    return all(isinstance(seo.get(name), kind) for name, kind in fields.items())


def _main_content_fingerprint(seo: dict[str, Any], text: str | None) -> str | None:
    """Find the main content in the whole page's text, by its first words and its length."""
    from sitewalk.extract.minhash import fingerprint
    from sitewalk.extract.seo import spaced  # it brings the HTML parser with it

    if text is None:
        return None
    page = spaced(text)
    words = page.split()
    start = _best_match(words, spaced(seo["excerpt"]).split())
    spans = [word.span() for word in re.finditer(rb"\S+", page)]
    spans = spans[start : start + seo["article_word_count"]]
    if not spans:
        return None
    return fingerprint(page[spans[0][0] : spans[-1][1]])


def _best_match(words: list[bytes], opening: list[bytes]) -> int:
    """Return where the longest start of `opening` is. A byline or an aside may interrupt it."""
    text = b" " + b" ".join(words)
    for length in range(len(opening), 0, -1):
        at = text.find(b" " + b" ".join(opening[:length]))
        if at >= 0:
            return text.count(b" ", 0, at)
    return 0
