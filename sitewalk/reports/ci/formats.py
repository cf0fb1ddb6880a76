"""The formats that CI systems read. Crawled text is text in each of them."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from hashlib import blake2b
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from sitewalk.reports.findings import Severity
from sitewalk.safetext import printable
from sitewalk.version import __version__

_MOST_MARKDOWN = 60_000
"""Characters. A comment on GitHub holds 65,536."""
_MOST_SARIF_RESULTS = 25_000
"""GitHub refuses a run that has more."""
_MARKDOWN_SYNTAX = re.compile(r"[\\`*_\[\]<>|&~$#@!:]")
_NOT_XML = re.compile("[\ufffe\uffff]")


class Rule(Struct, frozen=True):
    """A kind of problem."""

    name: str
    title: str
    fix: str


class Problem(Struct, frozen=True, kw_only=True):
    """One finding, at one place."""

    rule: Rule
    level: Severity
    fails: bool
    subject: str
    """What is wrong, without its place. Problems with one subject are shown together."""
    detail: str = ""
    page: str
    file: str | None = None
    line: int | None = None

    @property
    def place(self) -> str:
        return place_of(self.page, self.file, self.line)

    @property
    def message(self) -> str:
        return f"{self.subject} ({self.detail})" if self.detail else self.subject


def place_of(page: str, file: str | None, line: int | None) -> str:
    """Return a place in words. A file's line is written as editors and terminals read it."""
    if line:
        return f"{file}:{line}" if file else f"{page} line {line}"
    return file or page


class Result(Struct, frozen=True, kw_only=True):
    """A command's verdict, and the problems to show: with a baseline, the new ones."""

    command: str
    summary: list[str]
    problems: list[Problem]
    """What fails comes first, since CI systems show only the first few."""
    gaps: list[str]
    """Why the command is incomplete."""


def github(result: Result) -> Iterator[str]:
    for gap in result.gaps:
        yield f"::error title=The {result.command} is incomplete::{_command_text(gap)}\n"
    for each in result.problems:
        where = {"file": each.file, "line": each.file and each.line, "title": each.rule.title}
        properties = ",".join(f"{k}={_property(str(v))}" for k, v in where.items() if v)
        yield f"::{each.level} {properties}::{_command_text(f'{each.place}: {each.message}')}\n"
    yield printable(" ".join([f"sitewalk {result.command}:", *result.summary])) + "\n"


def _command_text(text: str) -> str:
    return printable(text).replace("%", "%25")


def _property(text: str) -> str:
    return _command_text(text).replace(":", "%3A").replace(",", "%2C")


def junit(result: Result) -> Iterator[str]:
    """A case for each subject. What does not fail the command is skipped."""
    from xml.etree import ElementTree as xml

    name = f"sitewalk {result.command}"
    suite = xml.Element("testsuite", name=name)
    for gap in result.gaps:
        case = xml.SubElement(suite, "testcase", classname="incomplete", name=_xml(gap))
        xml.SubElement(case, "error", type="incomplete", message=_xml(gap))
    for problems in _by_subject(result):
        first = problems[0]
        subject = _xml(problems[0].subject)
        case = xml.SubElement(suite, "testcase", classname=first.rule.name, name=subject)
        if first.fails:
            outcome = xml.SubElement(case, "failure", type=first.level, message=subject)
        else:
            outcome = xml.SubElement(case, "skipped")
        outcome.text = "\n".join(_xml(f"{each.place} {each.detail}".strip()) for each in problems)
    if not (result.gaps or any(each.fails for each in result.problems)):
        xml.SubElement(suite, "testcase", classname="sitewalk", name=result.command)
    suite.set("tests", str(len(suite)))
    for count, tag in (("failures", "failure"), ("errors", "error"), ("skipped", "skipped")):
        suite.set(count, str(len(suite.findall(f"testcase/{tag}"))))
    xml.SubElement(suite, "system-out").text = _xml(" ".join(result.summary))
    root = xml.Element("testsuites", name=name)
    root.append(suite)
    xml.indent(root)
    yield f'<?xml version="1.0" encoding="UTF-8"?>\n{xml.tostring(root, "unicode")}\n'


def _xml(text: str) -> str:
    return _NOT_XML.sub("\ufffd", printable(text))


def sarif(result: Result) -> Iterator[str]:
    rules = [
        {"id": rule.name, "shortDescription": {"text": rule.title}, "help": {"text": rule.fix}}
        for rule in dict.fromkeys(each.rule for each in result.problems)
    ]
    gaps = [{"level": "error", "message": _sarif_message(gap)} for gap in result.gaps]
    notes = []
    if (rest := len(result.problems) - _MOST_SARIF_RESULTS) > 0:
        message = _sarif_message(f"And {rest:,} more results: -f csv lists them all.")
        notes.append({"level": "warning", "message": message})
    run = {
        "tool": {"driver": {"name": "sitewalk", "version": __version__, "rules": rules}},
        "automationDetails": {"id": f"sitewalk-{result.command}/"},
        "invocations": [
            {"executionSuccessful": not gaps, "toolExecutionNotifications": gaps + notes}
        ],
        "results": list(map(_sarif_result, result.problems[:_MOST_SARIF_RESULTS])),
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    yield json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}, indent=1) + "\n"


def _sarif_result(problem: Problem) -> dict[str, Any]:
    uri = _artifact_uri(problem)
    message = problem.message if problem.file else f"{problem.page}: {problem.message}"
    location: dict[str, Any] = {"artifactLocation": {"uri": uri}}
    location["region"] = {"startLine": problem.line or 1}
    identity = f"{problem.rule.name} {problem.subject} {uri}".encode("utf-8", "replace")
    return {
        "ruleId": problem.rule.name,
        "level": "note" if problem.level == "notice" else problem.level,
        "message": _sarif_message(message),
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"sitewalk/v1": blake2b(identity, digest_size=16).hexdigest()},
    }


def _artifact_uri(problem: Problem) -> str:
    """GitHub takes no scheme but `file`, so a page is written as a path that starts at its host."""
    if problem.file and os.path.isabs(problem.file):
        return Path(problem.file).as_uri()
    if problem.file:
        return quote(problem.file)
    return quote(problem.page.split("://", 1)[-1].lstrip("/"), safe="%/")


def _sarif_message(text: str) -> dict[str, str]:
    """Square brackets would make a link, and braces a placeholder."""
    escaped = re.sub(r"[\\\[\]]", r"\\\g<0>", printable(text))
    return {"text": re.sub("[{}]", r"\g<0>\g<0>", escaped)}


def markdown(result: Result) -> Iterator[str]:
    """It fits in a comment on a pull request."""
    yield f"## sitewalk {result.command}\n\n"
    for line in (*(f"Incomplete: {gap}." for gap in result.gaps), *result.summary):
        yield f"{_markdown_text(line)}\n\n"
    if result.problems:
        yield "| Level | Finding | Where |\n|---|---|---|\n"
    size = 0
    for at, each in enumerate(result.problems):
        row = f"| {each.level} | {_markdown_text(each.message)} | {_markdown_text(each.place)} |\n"
        size += len(row)
        if size > _MOST_MARKDOWN:
            yield f"\nAnd {len(result.problems) - at:,} more: `-f csv` lists them all.\n"
            break
        yield row


def _markdown_text(text: str) -> str:
    """GitHub finds a mention even after a backslash, but not across a joiner."""
    escaped = _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(text[:1000]))
    return escaped.replace("@", "@\u2060").replace("\\: ", ": ")


def _by_subject(result: Result) -> Iterator[list[Problem]]:
    return (list(group) for _, group in groupby(result.problems, lambda each: each.subject))
