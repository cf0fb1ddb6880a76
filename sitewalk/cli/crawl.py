"""The default command: crawl."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import msgspec

from sitewalk.cli.console import console_for, watching
from sitewalk.cli.flags import Parser
from sitewalk.cli.main import BAD_USAGE, COMMANDS, FAILED, INTERRUPTED, OK, program, say_error
from sitewalk.cli.summary import resume_command, summary
from sitewalk.config.options import DECLARED, parse_options
from sitewalk.config.output import LogOptions
from sitewalk.config.seeds import path_hint
from sitewalk.config.values import suggestion
from sitewalk.errors import CrawlError, StoreError, UsageError
from sitewalk.inputs.scrapfly import path_pattern
from sitewalk.logs import log
from sitewalk.run.crawl import Crawl, run_of
from sitewalk.run.spec import CrawlSpec, make_spec
from sitewalk.standards.urls import UrlRules
from sitewalk.store import STORE_ENDINGS
from sitewalk.store.traps import trap_lines
from sitewalk.version import __version__

if TYPE_CHECKING:
    from sitewalk.run.run import Run

_EXAMPLES = (
    ("-l example.com", "list every URL of a site"),
    ("example.com -r -sd -s", "print one page's links"),
    ("-l example.com --store site.db", "keep it, to audit or search"),
    ("-l example.com -r", "one request at a time"),
    ("-l example.com -o pages.csv", "a spreadsheet of its pages"),
    ("--resume --store site.db", "go on after Ctrl-C or a crash"),
)
# None of these endings is a top-level domain.
_FILE_FLAGS = {".txt": "--seeds", ".toml": "--config", ".csv": "--seeds"}
_FILE_FLAGS |= dict.fromkeys(STORE_ENDINGS, "--store")


_MAIN_FLAGS = (
    ("-l", "stay on the seed's domain", "-sd", "print one page's links"),
    ("-w N", "use at most N processes", "-v", "log every request"),
    ("-r", "one slow, polite worker", "-s", "print only results"),
)
_USAGE = "[FLAGS] URL... | COMMAND ..."


def _examples(count: int | None = None) -> str:
    return "\n".join(f"  {program()} {args:<32}{what}" for args, what in _EXAMPLES[:count])


def short_help() -> str:
    """Write help that fits one screen of 24 lines."""
    flags = "\n".join("  {:<6}{:<30}{:<5}{}".format(*row) for row in _MAIN_FLAGS)
    commands = "\n".join(f"  {name:<11}{what}" for name, (_, _, what) in COMMANDS.items())
    return (
        f"usage: {program()} {_USAGE}\n\n{_examples(2)}\n\n{flags}\n\n{commands}\n"
        "--help lists every flag, and each command has its own.\n"
    )


def parser() -> Parser:
    made = Parser("", _USAGE, f"Crawl websites.\n\nexamples:\n{_examples()}")
    made.add_argument("urls", nargs="*", help=argparse.SUPPRESS)
    main_flags = made.add_argument_group("the main flags")
    made.add_option(main_flags, "workers")
    main_flags.add_argument(
        "-l",
        dest="scope",
        action="store_const",
        const="domain",
        default=argparse.SUPPRESS,
        help="stay on the seeds' domains, subdomains included; short for --scope domain",
    )
    for name in ("verbose", "robots", "single_depth", "silent"):
        made.add_option(main_flags, name)
    commands = "\n".join(
        f"{f'{name} {args}':<28}{what}" for name, (_, args, what) in COMMANDS.items()
    )
    made.add_argument_group("commands (each has its own --help)", commands)
    made.add_options(DECLARED)
    aliases = made.add_argument_group("as in scrapfly-crawler")
    aliases.add_argument("--concurrent", metavar="N", help="sets --concurrency and --per-host")
    aliases.add_argument(
        "--exclude-patterns",
        nargs="+",
        action="extend",
        metavar="TEXT",
        help="skip URLs whose path contains any of these",
    )
    made.add_argument("--version", action="version", version=f"sitewalk {__version__}")
    return made


def main(argv: Sequence[str]) -> int:
    if "-h" in argv:
        print(short_help(), end="")
        return OK
    made = parser()
    args = made.parse(argv)
    _refuse_mistyped(args.urls)
    given = made.given(args)
    _apply_aliases(args, given)
    if not (args.urls or given):
        sys.stderr.write(short_help())
        return BAD_USAGE
    scope = "domain" if given.get("check_external") else "all"
    spec = make_spec(args.urls, given, {"scope": scope, "output": "-"})
    options = spec.options
    with console_for(options.log) as console:
        crawl = Crawl(replace(spec, runs_saved_code=True))
        chose_scope = "scope" in spec.given or options.store.resume or options.scope.single_depth
        if options.scope.scope == "all" and not chose_scope:
            log.info("Following links to every site; -l stays on the seeds' domains.")
        try:
            with watching(crawl, console):
                crawl.run()
        except (StoreError, CrawlError) as error:
            return conclude(crawl, spec, str(error))
        problem = crawl.stats.problem
        if problem:
            problem += path_hint(args.urls)
        return conclude(crawl, spec, problem)


def _refuse_mistyped(words: Sequence[str]) -> None:
    """Refuse commands and file names, which would otherwise be looked up as hosts."""
    for word in words:
        if word in COMMANDS:
            raise UsageError(f"the command comes first: {program()} {word} ...")
        if word in ("crawl", "help"):
            raise UsageError(f"there is no {word} command: give just the URL, or --help")
        if word.isalpha() and (hint := suggestion(word, COMMANDS, cutoff=0.75)):
            raise UsageError(f"unknown command {word!r}{hint} A host is written http://{word}")
        flag = _FILE_FLAGS.get(os.path.splitext(word)[1].lower())
        if not flag or "://" in word:
            continue
        if "/" not in word or os.path.isfile(word):
            raise UsageError(f"{word} is a file's name, not a URL; did you mean {flag} {word}?")


def _apply_aliases(args: argparse.Namespace, given: dict[str, Any]) -> None:
    """Apply scrapfly-crawler's flags. They beat variables, and give way to our own flags."""
    if args.concurrent is not None:
        limits = {name: args.concurrent for name in ("concurrency", "per_host") if name not in args}
        given.update(parse_options(limits, lambda _: "--concurrent"))
    if texts := args.exclude_patterns:
        has_seeds = args.urls or given.keys() & {"seeds", "config", "resume"}
        if not has_seeds and len(texts) > 1 and texts[-1].startswith(("http://", "https://")):
            args.urls = [texts.pop()]  # the flag swallowed the seed that came after it
        patterns = [*given.get("exclude", ()), *map(path_pattern, texts)]
        given.update(parse_options({"exclude": patterns}, lambda _: "--exclude-patterns"))


def conclude(crawl: Crawl, spec: CrawlSpec, problem: str | None) -> int:
    """Report how the crawl ended, and return the exit code."""
    stats = crawl.stats
    run = run_of(crawl)
    # A crawl that never got going has only its problem to tell, and a closed pipe ends quietly.
    if run and stats.stop_reason not in (None, "stopped"):
        _log_summary(run, spec, problem)
    if stats.stop_reason == "interrupted":
        return INTERRUPTED
    if not problem:
        return OK
    _say_problem(problem, spec.options.log)
    return FAILED


def _log_summary(run: Run, spec: CrawlSpec, problem: str | None) -> None:
    stats = run.stats
    command = resume_command(run, _typed_seeds(run, spec))
    # Programs read the stats from the last line of a JSON log.
    stats_come_last = stats.stop_reason == "done" and spec.options.log.log_format == "json"
    if command and stats_come_last:
        log.info("To go on: %s", command)
    if not problem or run.ending.finished_at or max(stats.pages, stats.queued, stats.failed) > 1:
        fields = {"fields": {"stats": msgspec.to_builtins(stats)}}
        log.info("%s", "\n".join([*summary(run), *trap_lines(run.traps)]), extra=fields)
    if command and not stats_come_last:
        log.info("To go on: %s", command)


def _typed_seeds(run: Run, spec: CrawlSpec) -> list[str]:
    """Return the seeds without their passwords, if all of them were given as arguments."""
    if spec.has_tokens or any(seed.via != "seed" for seed in spec.seeds):
        return []
    rules = UrlRules(keep_params=run.options.scope.keep_params)
    return [rules.clean(seed.url) for seed in spec.seeds]


def _say_problem(problem: str, options: LogOptions) -> None:
    if options.log_format == "json":
        log.log(logging.CRITICAL, "%s", problem)
    else:
        say_error(problem)
