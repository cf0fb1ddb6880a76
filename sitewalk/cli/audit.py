"""`audit STORE`: what is wrong for search engines."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

from sitewalk.cli.flags import Parser
from sitewalk.cli.main import FAILED, FINDINGS, OK, say_error
from sitewalk.cli.reporting import Destination, add_baseline, add_output, print_summary
from sitewalk.errors import UsageError
from sitewalk.formats.destination import spare_the_store
from sitewalk.reports.audit import CHECKS, SEVERITIES, Audit, SiteModel, audit_site, chosen
from sitewalk.reports.audit.coverage import new_failures
from sitewalk.reports.audit.gate import AuditBaseline
from sitewalk.reports.audit.output import AuditOutput
from sitewalk.reports.audit.settings import audit_settings
from sitewalk.store import open_store

_EXAMPLES = {"text": 3, "json": 5, "html": 100}
"""URLs for each finding. Other formats have them all."""


def parser() -> Parser:
    made = Parser(
        "audit",
        "[FLAGS] STORE",
        "Find what is wrong for search engines in a crawl that was kept with --store.\n"
        "Crawl with --sitemaps too, to find orphans and to check the sitemap,\n"
        "and with --check-assets to find broken images, styles and scripts.",
    )
    made.add_argument("store", metavar="STORE", help="a SQLite file or a postgresql:// URL")
    add_output(made, AuditOutput)
    add_baseline(made)
    made.add_argument(
        "--fail-on",
        choices=SEVERITIES,
        metavar="LEVEL",
        help="exit 1 on a finding of this severity or worse: error, warning or notice",
    )
    for flag, does in (("--only", "run this check alone"), ("--skip", "leave this check out")):
        made.add_argument(flag, action="append", default=[], metavar="CHECK", help=does)
    made.renamed["--ignore"] = "--skip"
    made.add_argument(
        "--examples",
        metavar="N",
        help="URLs to show for each finding, or all; default: all in CSV and with --only",
    )
    made.add_argument("--config", metavar="FILE", help="a TOML file with an [audit] table")
    made.add_argument("--title", metavar="TEXT", help="the heading of the HTML report")
    made.add_argument("--logo", metavar="FILE", help="an image for the HTML report")
    made.add_options(["silent", "plugins"])
    made.epilog = "checks:\n" + "\n".join(
        f"  {check.name:<24}{check.severity:<9}{check.title}" for check in CHECKS.values()
    )
    return made


def main(argv: Sequence[str]) -> int:
    made = parser()
    args = made.parse(argv)
    given = made.given(args)
    destination = Destination.of(args, AuditOutput, given.get("plugins"))
    logo = _logo(args, destination)
    baseline = AuditBaseline.read(args.baseline) if args.baseline else None
    fail_on = args.fail_on or ("notice" if baseline else None)
    only = _names(args.only)
    examples = _examples(args, destination.format)
    settings = audit_settings(args.config, plugins=given.get("plugins"))
    names = chosen(only, _names(args.skip), settings)
    needs_every_url = baseline or destination.format == "json"
    with open_store(args.store) as store:
        spare_the_store(store, destination.path)
        site = SiteModel(store)
        audit = audit_site(site, names, None if needs_every_url else examples, settings)
        checks = [settings.check(name) for name in names]
        output = AuditOutput(
            audit=audit,
            site=site,
            settings=settings,
            changes=baseline.changes_in(audit, site, checks) if baseline else None,
            examples=examples,
            fit=not (args.examples or only),
            fail_on=fail_on or "error",
            incomplete=_incomplete(site, audit, baseline, bool(only)) if fail_on else [],
            title=args.title,
            logo=logo,
        )
        destination.write(output)
    if (destination.path or destination.format == "csv") and not given.get("silent"):
        print_summary(output)
    if not fail_on:
        return OK
    if output.shown.fails(fail_on):
        return FINDINGS
    for gap in output.gaps:
        say_error(f"the audit is incomplete: {gap}")
    return FAILED if output.gaps else OK


def _incomplete(
    site: SiteModel, audit: Audit, baseline: AuditBaseline | None, needs_every_check: bool
) -> list[str]:
    """Return why the audit may not pass."""
    gaps = (
        new_failures(site, baseline.failed_at(audit.seeds)) if baseline else site.coverage.failures
    )
    if gaps:
        return [gap.message for gap in gaps]
    if not audit.overview.html_pages:
        return ["the crawl has no HTML page"]
    if needs_every_check:
        return [f"{name} could not run, as {reason}" for name, reason in audit.not_run.items()]
    return []


def _logo(args: argparse.Namespace, destination: Destination) -> str | None:
    if (args.title or args.logo) and destination.format != "html":
        raise UsageError("--title and --logo are for the HTML report: add -o report.html")
    if not args.logo:
        return None
    from sitewalk.reports.audit.html import read_logo

    destination.spare([args.logo], "it is the logo")
    return read_logo(args.logo)


def _names(given: list[str]) -> list[str]:
    return [name for each in given for name in each.replace(",", " ").split()]


def _examples(args: argparse.Namespace, format: str) -> int | None:
    if args.examples is None:
        return None if args.only else _EXAMPLES.get(format)
    if args.examples == "all":
        return None
    if not (args.examples.isdecimal() and len(args.examples) < 10):
        raise UsageError(f"--examples takes a whole number or all, not {args.examples!r}")
    return int(args.examples)
