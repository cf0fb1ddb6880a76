"""In a consumer: streaming a body into a part file, which the producer later gives its name."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from functools import partial
from hashlib import sha256
from pathlib import Path
from time import monotonic
from typing import BinaryIO

from msgspec.structs import replace

from sitewalk.answers import answer_to
from sitewalk.captures import SavedFile
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome, page_error
from sitewalk.errors import FetchError
from sitewalk.extract.assets import INVALID, find_assets
from sitewalk.extract.document import Document
from sitewalk.extract.links import find_urls
from sitewalk.features.walls.page import MAX_WALL_BYTES
from sitewalk.fetch.layers import can_stream
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start, declared_size
from sitewalk.frontier.candidates import Candidates
from sitewalk.headers import Headers, merged
from sitewalk.standards.charsets import HTML_TYPES, media_type
from sitewalk.tasks import KINDS

DISPOSITION = Attachment("disposition", str)
_PULSE = 1.0
_LONGEST = 24 * 3600.0
_LEAST_PROGRESS = 1024
"""Bytes in each --timeout. A download that gains fewer has stalled."""


class Downloaded(FetchResponse):
    """A response whose body is on disk. The file's `path` is the name of its part."""

    file: SavedFile | None = None


class _Part:
    """One try at a download. It is the request's sink."""

    def __init__(self, folder: Path, request: FetchRequest, now: float) -> None:
        self.path = folder / f"{os.urandom(8).hex()}.part"
        self.request = request
        self.size = 0
        self.hash = sha256()
        self.error: OSError | None = None
        self.started_at = self._gained_at = now
        self.answered_at: float | None = None
        self._gained = 0
        self._file: BinaryIO | None = None
        self._is_open = True
        self._lock = threading.Lock()

    def limit(self, status: int, headers: Headers) -> int:
        self.answered_at = monotonic()
        most = self.request.max_body
        return most if 200 <= status < 300 and (declared_size(headers) or 0) <= most else 0

    def takes_coded(self, headers: Headers) -> bool:
        """Many servers say that a .gz file has the coding gzip. Decoded, it would be no .gz."""
        is_gzip = (headers.get("content-encoding") or "").lower() in ("gzip", "x-gzip")
        return is_gzip and self.request.url.partition("?")[0].lower().endswith((".gz", ".tgz"))

    def write(self, data: bytes) -> bool:
        with self._lock:
            if not self._is_open or self.error:
                return False
            try:
                self._file = self._file or self.path.open("xb")
                self._file.write(data)
            except OSError as error:
                self.error = error
                return False
            self.hash.update(data)
            self.size += len(data)
            return True

    def has_stalled(self, now: float) -> bool:
        if self.size - self._gained >= _LEAST_PROGRESS:
            self._gained = self.size
            self._gained_at = now
        return now - self._gained_at > self.request.timeout

    def close(self, *, keep: bool) -> None:
        with self._lock:
            self._is_open = False
            try:
                if self._file:
                    with self._file:
                        if keep:
                            self._file.flush()
                            os.fsync(self._file)
            except OSError as error:
                self.error = error
            if self.error or not keep:
                with suppress(OSError):
                    self.path.unlink()


class SaveFiles(PageHook):
    """Finds the links that `--download` names, and has each file's body written to a part."""

    def __init__(self, parts_folder: str | None, *, needs_bodies: bool) -> None:
        """With `needs_bodies`, a small file is also a body, for other hooks to read."""
        self._parts_folder = parts_folder
        self._needs_bodies = needs_bodies
        self._streams: Streams | None = None

    def open(self, config: ConsumerConfig) -> None:
        fetch = config.fetch
        self._config = config
        self._candidates = Candidates(config.rules, config.download)
        if self._parts_folder:
            self.pulse = min(_PULSE, fetch.timeout / 4)
            self._streams = Streams(
                self._parts_folder,
                streams=can_stream(fetch),
                small=fetch.max_body if self._needs_bodies else -1,
            )

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        if not KINDS[job.kind].is_file:
            proceed(request, done)
        elif self._streams is None:
            done(FetchError("disk", "a download needs --files DIR", fatal=True))
        else:
            self._streams.start(proceed, request, done)

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        """Fail a file that the server refuses. For a page, that status would be the result."""
        status = response.status
        if not KINDS[job.kind].is_file or status < 400 or answer_to(status).is_temporary:
            return False
        outcome.record.error = page_error("http", f"HTTP {status}")
        return True

    def read(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        if not KINDS[job.kind].is_file:
            return False
        record = outcome.record
        if not (isinstance(response, Downloaded) and response.file):
            why = f"larger than --max-file-size ({self._config.max_file_size:,} bytes)"
            record.error = page_error("too_large", why)
            return True
        record.file = response.file
        record.size = response.file.size
        if disposition := response.headers.get("content-disposition"):
            DISPOSITION.put(outcome, disposition)
        return True

    def inspect_page(self, job: Job, page: Document, outcome: Outcome) -> None:
        """Offer the files that `--download` names, whether or not a handler follows the links."""
        config = self._config
        if not config.download:
            return
        linked = list(find_urls(page))
        loaded = [asset.url for asset in find_assets(page) if asset.url != INVALID]
        followed = None
        if config.obey_nofollow:
            followed = page.followed_urls | set(loaded).difference(linked)
        founds = self._candidates.links(dict.fromkeys([*linked, *loaded]), followed)
        files = [found for found in founds if KINDS[found.kind].is_file]
        outcome.found += files[: config.max_links]

    def is_busy(self) -> bool:
        if self._streams:
            self._streams.end_stalled(monotonic())
        return bool(self._streams)

    def close(self) -> None:
        if self._streams:
            self._streams.close()


class Streams:
    """Runs downloads for as long as they make progress, however long that is."""

    def __init__(self, folder: str, *, streams: bool, small: int) -> None:
        """With `streams` the transport writes to a sink. A file up to `small` is also a body."""
        self._folder = Path(folder)
        self._streams = streams
        self._small = small
        self._running: dict[_Part, Done] = {}

    def __len__(self) -> int:
        return len(self._running)

    def start(self, start: Start, request: FetchRequest, done: Done) -> None:
        part = _Part(self._folder, request, monotonic())
        self._running[part] = done
        headers = merged({"Accept-Encoding": "identity"}, request.headers)
        if self._streams:
            request = replace(request, headers=headers, sink=part, timeout=_LONGEST)
        start(request, partial(self._end, part))

    def end_stalled(self, now: float) -> None:
        for part in list(self._running):
            if self._streams and part.has_stalled(now):
                why = f"the download stalled for {part.request.timeout:g}s"
                self._end(part, FetchError("timeout", why))

    def close(self) -> None:
        for part in list(self._running):
            if self._running.pop(part, None):
                part.close(keep=False)

    def _end(self, part: _Part, result: FetchResponse | FetchError) -> None:
        if (done := self._running.pop(part, None)) is None:  # it was given up as stalled
            return
        if isinstance(result, FetchResponse) and 200 <= result.status < 300:
            result = self._saved(part, result)
        else:
            part.close(keep=False)
        if part.error:
            why = f"cannot write in {self._folder.parent}: {part.error.strerror}"
            result = FetchError("disk", why, fatal=True)
        done(result)

    def _saved(self, part: _Part, response: FetchResponse) -> Downloaded:
        part.write(response.body or b"")  # all of it, if it came from a cache or unstreamed
        is_too_large = response.truncated or response.body is None
        is_too_large = is_too_large or part.size > part.request.max_body
        is_whole = not (is_too_large or response.incomplete)
        part.close(keep=is_whole)
        saved = Downloaded(
            response.status,
            response.headers,
            None,
            is_too_large,
            response.incomplete,
            response.data,
        )
        saved.seconds = part.answered_at - part.started_at if part.answered_at else response.seconds
        if is_whole and not part.error:
            saved.file = SavedFile(
                part.request.url, part.path.name, part.size, part.hash.hexdigest()
            )
            is_html = media_type(response.headers.get("content-type")) in HTML_TYPES
            if part.size <= self._small or (is_html and part.size <= MAX_WALL_BYTES):
                try:
                    saved.body = part.path.read_bytes()
                except OSError as error:
                    part.error = error
        return saved
