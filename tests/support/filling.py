"""Filling a store through its writer, with no crawl."""

from contextlib import contextmanager

from sitewalk.standards.urls import UrlRules, host_of
from sitewalk.store import open_database, open_store
from sitewalk.store.writer import Batch, Writer
from sitewalk.tasks import Record, Task, to_json

SITE = "http://site.test"


@contextmanager
def writing(location, mode="create"):
    database = open_database(str(location), mode)
    try:
        yield Writer(database)
    finally:
        database.close()


def new_task(writer, url, **fields):
    writer.last_url_id += 1
    return Task(
        writer.last_url_id, UrlRules().fingerprint(url, "page"), url, host_of(url), **fields
    )


def page(path, **fields):
    return Record(SITE + path, **{"status": 200, **fields})


def batch_of(writer, *records):
    batch = Batch()
    for record in records:
        task = new_task(writer, record.url)
        record.url_id = task.id
        batch.add(task)
        batch.records.append(record)
    return batch


def add(writer, *records):
    writer.commit(batch_of(writer, *records))


def fill(location, *records):
    with writing(location) as writer:
        add(writer, *records)
    return location


def paths(pages):
    return [each.url.removeprefix(SITE) for each in pages]


def held(location):
    with open_store(location) as store:
        return paths(store.pages())


def outlined(path, source, anchors=(), **fields):
    """Make a page of text in which `## ` starts a heading."""
    lines = [(len(line) - len(line.lstrip("#")), line.lstrip("# ")) for line in source.split("\n")]
    outline = [{"level": level, "text": text} for level, text in lines if level]
    text = "\n".join(text for _, text in lines if text)
    data = to_json({"headings": {"headings": outline}})
    return page(path, text=text, data=data, anchors=to_json(list(anchors)), **fields)
