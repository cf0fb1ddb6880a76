"""The store's format, as a list of migrations. A released step never changes: add another."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from itertools import chain

from sitewalk.errors import UsageError
from sitewalk.store import upgrades
from sitewalk.store.migration import Migration

Step = str | Callable[[Migration], None]
"""One SQL statement, or a function that changes data."""

# {int} is 64 bits wide, and {blob} holds bytes. JSON is kept as text.
_FORMAT_1 = (
    # The crawl's own facts: settings, counters, state, cookies, pauses. Values are JSON.
    """CREATE TABLE notes (
        topic {text} NOT NULL, name {text} NOT NULL, value {text} NOT NULL,
        PRIMARY KEY (topic, name))""",
    # The seen set and the queue. `state` is queued, done or skipped.
    """CREATE TABLE urls (
        id {int} PRIMARY KEY, fingerprint {blob} NOT NULL, url {text} NOT NULL,
        host {text} NOT NULL, kind {text} NOT NULL, via {text} NOT NULL, depth INTEGER NOT NULL,
        parent_id {int}, rank {int} NOT NULL, anywhere INTEGER NOT NULL, request {text},
        state {text} NOT NULL, reason {text}, detail {text})""",
    "CREATE UNIQUE INDEX urls_seen ON urls (fingerprint)",
    "CREATE INDEX urls_queue ON urls (host, rank) WHERE state = 'queued'",
    # One row for each done URL, unless it was imported as done, in the order of commits.
    # `kind` is page, check or sitemap.
    """CREATE TABLE pages (
        seq {int} PRIMARY KEY, url_id {int} NOT NULL, kind {text} NOT NULL, url {text} NOT NULL,
        status INTEGER, error_kind {text}, error_message {text}, depth INTEGER NOT NULL,
        parent {text}, redirect_to {text}, content_type {text}, title {text}, size {int},
        truncated INTEGER NOT NULL, duplicate_of {text}, fetched_at {text} NOT NULL,
        elapsed_ms INTEGER NOT NULL, digest {blob})""",
    "CREATE UNIQUE INDEX pages_url ON pages (url_id)",
    "CREATE INDEX pages_digest ON pages (digest) WHERE digest IS NOT NULL AND duplicate_of IS NULL",
    # The bulky parts of a page, apart so that scans of `pages` stay quick.
    """CREATE TABLE contents (
        seq {int} PRIMARY KEY, charset {text}, headers {text}, data {text}, anchors {text},
        assets {text}, links {text}, text {text}, markdown {text}, html {blob})""",
    # Which pages link to a URL: `target` is its fingerprint.
    """CREATE TABLE edges (
        target {blob} NOT NULL, seq {int} NOT NULL, PRIMARY KEY (target, seq)) {clustered}""",
    """CREATE TABLE items (
        seq {int} NOT NULL, position INTEGER NOT NULL, dataset {text} NOT NULL,
        data {text} NOT NULL, PRIMARY KEY (seq, position))""",
    """CREATE TABLE key_values (
        key {text} PRIMARY KEY, content_type {text} NOT NULL, body {blob} NOT NULL)""",
    """CREATE TABLE sitemap_entries (
        id {int} PRIMARY KEY, fingerprint {blob} NOT NULL UNIQUE, url {text} NOT NULL,
        sitemap {text} NOT NULL, lastmod {text}, changefreq {text}, priority {text})""",
    "{search_1}",
)

_FORMAT_2: tuple[str, ...] = (
    # An archive's or a cache's responses. `seq` is 0 for one with no page, such as a robots.txt.
    """CREATE TABLE responses (
        id {int} PRIMARY KEY, seq {int} NOT NULL, key {blob} NOT NULL, variant {text} NOT NULL,
        method {text} NOT NULL, url {text} NOT NULL, request_headers {text} NOT NULL,
        request_body {blob}, status INTEGER NOT NULL, headers {text} NOT NULL,
        fetched_at {text} NOT NULL, elapsed_ms INTEGER NOT NULL, digest {blob}, size {int},
        truncated INTEGER NOT NULL, data {text})""",
    "CREATE INDEX responses_key ON responses (key)",
    "CREATE INDEX responses_page ON responses (seq)",
    # Each distinct body, by its SHA-256.
    "CREATE TABLE bodies (digest {blob} PRIMARY KEY, zlib {blob} NOT NULL)",
    """CREATE TABLE files (
        seq {int} PRIMARY KEY, url_id {int} NOT NULL UNIQUE, url {text} NOT NULL,
        path {text} NOT NULL, size {int} NOT NULL, sha256 {text} NOT NULL)""",
    "CREATE TABLE item_keys (fingerprint {blob} PRIMARY KEY) {clustered}",
    """INSERT INTO notes SELECT 'crawl', 'format_1_fingerprints', 'true'
        WHERE EXISTS (SELECT 1 FROM pages)""",
)

# A reader of an older store copies each table that a step changes (see migrated.py). So a new table
# or a note costs it nothing, and a new column in `pages` or `contents` costs a copy of the crawl.
_FORMAT_3: tuple[Step, ...] = (
    upgrades.record_content_option,
    upgrades.record_shell_as_notice,
    upgrades.upgrade_format_1_rows,
    upgrades.keep_only_cut_traps,
    # A body that is too large for memory, in pieces from 0. It has no row in `bodies`.
    """CREATE TABLE body_parts (
        digest {blob} NOT NULL, position {int} NOT NULL, data {blob} NOT NULL,
        PRIMARY KEY (digest, position))""",
    # What `embed` made of the passage at `start` in a page's text. `digest` is of its words.
    """CREATE TABLE vectors (
        seq {int} NOT NULL, start {int} NOT NULL, digest {blob} NOT NULL, vector {blob} NOT NULL,
        PRIMARY KEY (seq, start))""",
    "CREATE INDEX vectors_digest ON vectors (digest)",
    "{search_3}",
    # See links.py. `contents` lives on as a view, for users' own SQL.
    "CREATE TABLE link_urls (id {int} PRIMARY KEY, url {text} NOT NULL)",
    """CREATE TABLE link_texts (
        id {int} PRIMARY KEY, text {text} NOT NULL, rel {text} NOT NULL, kind {text} NOT NULL,
        fragment {text} NOT NULL, marked INTEGER NOT NULL)""",
    "ALTER TABLE contents RENAME TO page_contents",
    """CREATE VIEW contents AS SELECT seq, charset, headers, data, anchors, assets,
        CASE WHEN substr(c.links, 2, 1) = '[' THEN ({whole_links}) ELSE c.links END AS links,
        text, markdown, html FROM page_contents c""",
)

# What each back end puts in the braces above. The search index holds the output of words.py.
SQLITE = {
    "int": "INTEGER",
    "text": "TEXT",
    "blob": "BLOB",
    "clustered": "WITHOUT ROWID",
    "search_1": """CREATE VIRTUAL TABLE search USING fts5(
        title, url, text, content = '', tokenize = 'ascii')""",
    "search_3": "",
    # A patch leaves out the fields that are null.
    "whole_links": """SELECT json_group_array(json_patch('{}', json_object(
            'url', u.url, 'text', nullif(t.text, ''), 'rel', nullif(t.rel, ''), 'kind', t.kind,
            'fragment', nullif(t.fragment, ''), 'line', json_extract(link.value, '$[2]'),
            'marked', CASE WHEN t.marked THEN json('true') END)))
        FROM json_each(c.links) link
        CROSS JOIN link_urls u ON u.id = json_extract(link.value, '$[0]')
        CROSS JOIN link_texts t ON t.id = json_extract(link.value, '$[1]')""",
}
POSTGRESQL = {
    "int": "BIGINT",
    "text": 'TEXT COLLATE "C"',  # sorts as SQLite does, whatever the server's locale
    "blob": "BYTEA",
    "clustered": "",
    "search_1": """CREATE TABLE search (
        seq BIGINT PRIMARY KEY, vector TSVECTOR NOT NULL, long_text TEXT COLLATE "C" NOT NULL);
        CREATE INDEX search_words ON search USING gin (vector)""",
    "search_3": "CREATE INDEX search_titles ON search USING gin (ts_filter(vector, '{a,b}'))",
    "whole_links": """SELECT json_strip_nulls(json_agg(json_build_object(
            'url', u.url, 'text', nullif(t.text, ''), 'rel', nullif(t.rel, ''), 'kind', t.kind,
            'fragment', nullif(t.fragment, ''), 'line', link.value -> 2,
            'marked', nullif(t.marked = 1, false)) ORDER BY link.ordinality))::text
        FROM json_array_elements(c.links::json) WITH ORDINALITY link
        JOIN link_urls u ON u.id = (link.value ->> 0)::bigint
        JOIN link_texts t ON t.id = (link.value ->> 1)::bigint""",
}

MIGRATIONS: tuple[tuple[Step, ...], ...] = (_FORMAT_1, _FORMAT_2, _FORMAT_3)
FORMAT = len(MIGRATIONS)
RENAME = re.compile(r"ALTER TABLE (\w+) RENAME TO (\w+)")


def migrate(migration: Migration) -> None:
    """Run the steps that lead to today's format. Format 0 is empty, and has no data to change."""
    for step in chain.from_iterable(MIGRATIONS[migration.start :]):
        if isinstance(step, str):
            migration.execute(step.format_map(migration.dialect))
        elif migration.start > 0:
            step(migration)


def statements(version: int, dialect: Mapping[str, str]) -> list[str]:
    """Return the SQL that makes an empty store of this format."""
    steps = chain.from_iterable(MIGRATIONS[:version])
    return [step.format_map(dialect) for step in steps if isinstance(step, str)]


def tables(version: int) -> list[str]:
    sql = " ".join(statements(version, POSTGRESQL))
    new_names = dict(RENAME.findall(sql))
    return [new_names.get(name, name) for name in re.findall(r"CREATE TABLE (\w+)", sql)]


def views(version: int) -> list[str]:
    return re.findall(r"CREATE VIEW (\w+)", " ".join(statements(version, POSTGRESQL)))


def refuse_newer(name: str, version: int) -> None:
    if version > FORMAT:
        raise UsageError(
            f"{name} was written by a newer sitewalk (format {version}; "
            f"this one reads up to {FORMAT}); it was left untouched"
        )
