"""`watch [URL] --project DIR`: crawl a site again, and tell what got worse."""

from __future__ import annotations

import argparse
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from sitewalk.cli.console import console_for
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK, program, say_error
from sitewalk.cli.scrape import parse_example
from sitewalk.config.options import DECLARED, build_options, flag_of, parse_options
from sitewalk.config.saved import to_save
from sitewalk.errors import UsageError
from sitewalk.fetch.layers import check_transport
from sitewalk.inputs.config_files import from_file, from_variables
from sitewalk.inputs.text import read_text
from sitewalk.logs import log
from sitewalk.projects.history import Summary
from sitewalk.projects.project import Project
from sitewalk.projects.queue import Policy
from sitewalk.projects.runs import Run
from sitewalk.projects.sender import shown_url
from sitewalk.projects.settings import (
    ALERT_KINDS,
    NOT_FOR_PROJECTS,
    ProjectSettings,
    check_settings,
    parse_watch,
    tables_in,
)
from sitewalk.projects.watching import run_once, wait_until_due
from sitewalk.recipes import loads
from sitewalk.safetext import counted

_LOG_OPTIONS = ("verbose", "silent", "log_level", "log_format")
_OPTIONS = (DECLARED.keys() - NOT_FOR_PROJECTS) | {"config"}


def parser() -> Parser:
    made = Parser(
        "watch",
        "[URL...] --project DIR [FLAGS]",
        "Crawl and audit a site, compare it with the last run, and tell what got worse.\n"
        "Flags are saved for the next run. Exit code: 0 quiet, 1 an alert, 3 incomplete.",
    )
    made.add_argument("urls", nargs="*", metavar="URL", help="needed only the first time")
    made.add_argument("--project", required=True, metavar="DIR", help="keeps settings and runs")
    made.add_argument(
        "--every", metavar="WHEN", help="keep running: 6h, 1d, or cron's '0 7 * * mon'"
    )
    made.add_argument(
        "--notify",
        action="append",
        metavar="URL",
        help="send alerts to this Apprise URL, such as mailtos://… or slack://…; may repeat",
    )
    made.add_argument(
        "--alert-on",
        metavar="KINDS",
        help=f"of {', '.join(ALERT_KINDS)} (default: the first three)",
    )
    made.add_argument("--keep", metavar="N", help="delete older runs (default: keep all)")
    made.add_argument(
        "--example",
        action="append",
        metavar="NAME=VALUE",
        help="also watch the rows of a table, as in scrape",
    )
    made.add_argument("--recipe", metavar="FILE", help="the same, by a recipe that scrape saved")
    made.add_options(_OPTIONS)
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    project = Project(args.project)
    policy = _set_up(project, args, made.options)
    with console_for(build_options(parse_options(policy.options)).log) as console:

        def make_run() -> int:
            run = run_once(project, policy, lambda run: console.show(run.stats))
            console.clear()
            return _report(project, run)

        lock = project.lock()
        try:
            if not (args.every and project.settings().every):
                return make_run()
            while wait_until_due(project):
                make_run()
            return OK
        finally:
            lock.release()


def _set_up(project: Project, args: argparse.Namespace, names: list[str]) -> Policy:
    """Check all that was given, and only then save it. Return what holds for this command alone."""
    flags = {name: getattr(args, name) for name in names if hasattr(args, name)}
    given = parse_options(flags, flag_of)
    urls = args.urls
    own: dict[str, Any] = {}
    audit = None
    if config := given.pop("config", None):
        configured, listed = from_file(config)
        given = configured | given
        urls = urls or listed
        own, audit = tables_in(Path(config))
    variables = {name: value for name, value in from_variables(os.environ).items() if name in names}
    variables.pop("config", None)
    _, withheld = to_save(variables | given)
    secrets = {name: (variables | given)[name] for name in withheld}
    passing = {name: value for name, value in variables.items() if name not in given}
    passing |= {name: given.pop(name) for name in _LOG_OPTIONS if name in given}

    settings = replace(project.settings() if project.exists() else ProjectSettings(), **own)
    options = settings.options | _to_toml(given)
    needed = [name for name in settings.secrets if name not in given]
    settings = replace(
        settings,
        urls=urls or settings.urls,
        options={name: value for name, value in options.items() if name not in withheld},
        secrets=list(dict.fromkeys([*needed, *withheld])),
        **_watch_settings(args),
    )
    _check(settings, secrets)
    notify = [url for url in args.notify or () if url != "none"]
    for url in notify:
        shown_url(url)
    recipe = read_text(args.recipe, "recipe") if args.recipe else None
    if recipe is not None:
        loads(recipe, args.recipe)
    if project.is_locked():
        raise UsageError(f"another watch is using {args.project}")

    project.save(settings, audit)
    if recipe is not None:
        project.use_recipe(recipe)
    if args.notify:
        project.notifier.replace_all(notify)
    passing = _to_toml({name: value for name, value in passing.items() if name not in withheld})
    # A run reads the environment itself, after the project's .env.
    typed = {name: value for name, value in secrets.items() if name in given}
    return Policy(options=passing, secrets=typed, logs_to_file=False)


def _watch_settings(args: argparse.Namespace) -> dict[str, Any]:
    named = {name: getattr(args, name) for name in ("every", "keep", "alert_on")}
    given = {name: value for name, value in named.items() if value is not None}
    own = parse_watch(given, flag_of)
    if args.example and args.recipe:
        raise UsageError("give --example or --recipe, not both")
    if args.example:
        own |= {"table": True, "example": parse_example(args.example)}
    if args.recipe:
        own |= {"table": True, "example": {}}
    return own


def _to_toml(given: dict[str, Any]) -> dict[str, Any]:
    """Return parsed options as plain values, with paths that hold in any folder."""
    values, _ = to_save(given)
    values |= {name: value for name, value in given.items() if not DECLARED[name].saved}
    for name in ("cookies", "root"):
        if values.get(name):
            values[name] = os.path.abspath(values[name])
    if "-" in values.get("seeds", ()):
        raise UsageError("each run reads --seeds again, so give a file")
    if "seeds" in values:
        values["seeds"] = list(map(os.path.abspath, values["seeds"]))
    plain: dict[str, Any] = msgspec.json.decode(msgspec.json.encode(values))
    return plain


def _check(settings: ProjectSettings, secrets: dict[str, Any]) -> None:
    check_settings(settings)
    options = build_options(parse_options(settings.options) | secrets)
    check_transport(options.fetch)
    if secrets.keys() >= set(settings.secrets):  # the others may be in the project's .env
        options.login.check()


def _report(project: Project, run: Run) -> int:
    """Print the alert and a summary, and return the exit code."""
    summary = run.summary()
    if summary is None:
        status = run.status()
        say_error(f"run {run.number} {status.state}: {status.problem or 'it did not finish'}")
        return FAILED
    if not summary.complete:
        say_error(f"run {run.number} is incomplete: {summary.problem}")
        return FAILED
    if summary.alert:
        print(f"{summary.alert.title}\n\n{summary.alert.body}", flush=True)
    log.info("Run %d: %s.", run.number, _figures(summary))
    base = project.run(str(summary.base))
    if summary.base is None:
        log.info("Later runs are compared with it. To see its findings: %s", _command("audit", run))
    elif not summary.alert:
        log.info("Nothing to tell since run %d.", summary.base)
    if base and (summary.added or summary.removed or summary.changed):
        log.info("To see every change: %s", _command("diff", base, run))
    return FINDINGS if summary.alert else OK


def _figures(summary: Summary) -> str:
    counts = {"page": summary.pages, "error": summary.errors, "warning": summary.warnings}
    if summary.rows is not None:
        counts["row"] = summary.rows
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def _command(name: str, *runs: Run) -> str:
    words = [str(run.store_path) for run in runs]
    if config := Project(runs[0].project_folder).audit_config():
        words += ["--config", str(config)]
    here = os.getcwd() + os.sep
    return f"{program()} {name} {shlex.join(word.removeprefix(here) for word in words)}"
