"""`--archive` for files past `--max-body`: each is streamed to disk, and then to the store."""

from __future__ import annotations

import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path
from time import monotonic

from msgspec.structs import replace

from sitewalk.captures import SavedFile
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome
from sitewalk.errors import StoreError
from sitewalk.features.downloads.feature import parts_folder
from sitewalk.features.downloads.streaming import Downloaded, Streams
from sitewalk.fetch.layers import can_stream
from sitewalk.fetch.protocol import Done, FetchRequest, FetchResponse, Start
from sitewalk.producer.core import Core, Feature
from sitewalk.producer.hooks import Retry, Verdict
from sitewalk.standards.charsets import HTML_TYPES
from sitewalk.store import is_postgres
from sitewalk.tasks import KINDS, Kind, Record, Skip, Task

_IS_LARGE = Attachment("is_large", bool)
_STREAMED = Attachment("streamed", SavedFile)
_CONDITIONS = ("if-none-match", "if-modified-since")


class LargeFiles(Feature):
    """Asks again for a file that has proved too large for memory, this time as a stream."""

    def __init__(self, core: Core) -> None:
        super().__init__(core)
        location = core.setup.location
        beside = tempfile.gettempdir() if is_postgres(location) else os.path.dirname(location)
        self._folder = Path(parts_folder(os.path.abspath(beside), location) + "-archive")
        self._large: set[int] = set()
        self._parts: dict[int, Path] = {}
        """By task id, until the task's record joins the batch."""
        self._in_batch: list[Path] = []
        self.close()  # a killed run may have left some

    @classmethod
    def is_wanted(cls, core: Core) -> bool:
        """A cluster's nodes do not share the producer's disk."""
        options = core.options
        is_local = options.run.ray in (None, "local")
        return options.archive.archive and is_local and can_stream(core.setup.config.fetch)

    def page_hook(self) -> PageHook:
        return StreamLargeFiles(str(self._folder))

    def prepare(self, task: Task, job: Job) -> None:
        if task.id in self._large:
            _IS_LARGE.put(job, True)
            job.headers = {k: v for k, v in job.headers.items() if k.lower() not in _CONDITIONS}

    def decide(self, task: Task, outcome: Outcome) -> Verdict | None:
        if task.id in self._large or outcome.was_cached or not self._is_large(task, outcome.record):
            return None
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StoreError(f"cannot write in {self._folder.parent}: {error.strerror}") from None
        self._large.add(task.id)
        return Retry()

    def amend(self, task: Task, outcome: Outcome) -> None:
        record = outcome.record
        file = _STREAMED.get(outcome)
        if file and record.response:
            self._parts[task.id] = self._folder / file.path
            record.response.keep_file(str(self._parts[task.id]), file)
            record.size = file.size
        elif task.id in self._large and record.ok:
            most = self.core.options.archive.max_file_size
            outcome.cut = f"was not archived: it is past --max-file-size ({most:,} bytes)"
        elif outcome.was_cached and self._is_large(task, record):
            record.response = None
            outcome.cut = "was not archived: the cache holds no file past --max-body"

    def finished(self, task: Task, result: Record | Skip) -> None:
        self._large.discard(task.id)
        if part := self._parts.pop(task.id, None):
            self._in_batch.append(part)

    def after_commit(self) -> None:
        while self._in_batch:
            with suppress(OSError):
                self._in_batch.pop().unlink()

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _is_large(self, task: Task, record: Record) -> bool:
        """A page stays cut at --max-body, since it is parsed."""
        if not _is_archived_whole(task.kind, task.method) or record.content_type in HTML_TYPES:
            return False
        size = record.size or 0
        most = self.core.options.fetch.max_body
        return record.status == 200 and (size > most or (size == most and record.truncated))


class StreamLargeFiles(PageHook):
    """Writes the body of each job that the producer marks as large to a part file."""

    pulse = 1.0

    def __init__(self, folder: str) -> None:
        self._folder = folder

    def open(self, config: ConsumerConfig) -> None:
        self._max_file_size = config.max_file_size
        self._streams = Streams(self._folder, streams=True, small=-1)

    def fetch(self, job: Job, request: FetchRequest, done: Done, proceed: Start) -> None:
        if _IS_LARGE.get(job):
            request = replace(request, max_body=self._max_file_size, is_page=False)
            self._streams.start(proceed, request, done)
            return
        if _is_archived_whole(job.kind, job.method):
            request.want = "content"  # a file that says how large it is need not come twice
        proceed(request, done)

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        if _IS_LARGE.get(job) and isinstance(response, Downloaded) and response.file:
            _STREAMED.put(outcome, response.file)
        return False

    def is_busy(self) -> bool:
        self._streams.end_stalled(monotonic())
        return bool(self._streams)

    def close(self) -> None:
        self._streams.close()


def _is_archived_whole(kind: Kind, method: str) -> bool:
    return method == "GET" and (KINDS[kind].is_page or KINDS[kind].is_check)
