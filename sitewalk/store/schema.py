"""The store's format, as a list of migrations. A released step never changes: add another."""

from __future__ import annotations

# {int} is 64 bits wide, and {blob} holds bytes. JSON is kept as text.
_FORMAT_1 = (
    # The crawl's own facts: settings, counters, state, cookies, pauses. Values are JSON.
    """CREATE TABLE notes (
        topic TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (topic, name))""",
    # The seen set and the queue. `state` is queued, done or skipped.
    """CREATE TABLE urls (
        id {int} PRIMARY KEY, fingerprint {blob} NOT NULL, url TEXT NOT NULL, host TEXT NOT NULL,
        kind TEXT NOT NULL, via TEXT NOT NULL, depth INTEGER NOT NULL, parent_id {int},
        rank {int} NOT NULL, anywhere INTEGER NOT NULL, request TEXT,
        state TEXT NOT NULL, reason TEXT, detail TEXT)""",
    "CREATE UNIQUE INDEX urls_seen ON urls (fingerprint)",
    "CREATE INDEX urls_queue ON urls (host, rank) WHERE state = 'queued'",
    # One row for each done URL, in the order of commits. `kind` is page, check or sitemap.
    """CREATE TABLE pages (
        seq {int} PRIMARY KEY, url_id {int} NOT NULL, kind TEXT NOT NULL, url TEXT NOT NULL,
        status INTEGER, error_kind TEXT, error_message TEXT, depth INTEGER NOT NULL, parent TEXT,
        redirect_to TEXT, content_type TEXT, title TEXT, size {int}, truncated INTEGER NOT NULL,
        duplicate_of TEXT, fetched_at TEXT NOT NULL, elapsed_ms INTEGER NOT NULL, digest {blob})""",
    "CREATE UNIQUE INDEX pages_url ON pages (url_id)",
    "CREATE INDEX pages_digest ON pages (digest) WHERE digest IS NOT NULL AND duplicate_of IS NULL",
    # The bulky parts of a page, apart so that scans of `pages` stay quick.
    """CREATE TABLE contents (
        seq {int} PRIMARY KEY, charset TEXT, headers TEXT, data TEXT, anchors TEXT, assets TEXT,
        links TEXT, text TEXT, markdown TEXT, html {blob})""",
    # Which pages link to a URL: `target` is its fingerprint.
    """CREATE TABLE edges (
        target {blob} NOT NULL, seq {int} NOT NULL, PRIMARY KEY (target, seq)) {clustered}""",
    """CREATE TABLE items (
        seq {int} NOT NULL, position INTEGER NOT NULL, dataset TEXT NOT NULL, data TEXT NOT NULL,
        PRIMARY KEY (seq, position))""",
    """CREATE TABLE key_values (
        key TEXT PRIMARY KEY, content_type TEXT NOT NULL, body {blob} NOT NULL)""",
    """CREATE TABLE sitemap_entries (
        id {int} PRIMARY KEY, fingerprint {blob} NOT NULL UNIQUE, url TEXT NOT NULL,
        sitemap TEXT NOT NULL, lastmod TEXT, changefreq TEXT, priority TEXT)""",
    "{search_1}",
)

# What each back end puts in the braces above. The search index holds the output of words.py.
SQLITE = {
    "int": "INTEGER",
    "blob": "BLOB",
    "clustered": "WITHOUT ROWID",
    "search_1": """CREATE VIRTUAL TABLE search USING fts5(
        title, url, text, content = '', tokenize = 'ascii')""",
}

MIGRATIONS = (_FORMAT_1,)
FORMAT = len(MIGRATIONS)


def steps_from(version: int, **types: str) -> list[str]:
    """The SQL that takes a store from `version` (0 is empty) to today's format."""
    return [sql.format(**types) for migration in MIGRATIONS[version:] for sql in migration]
