"""argparse, with flags made from the option declarations."""

from __future__ import annotations

import argparse
import os
from collections.abc import Collection, Sequence
from dataclasses import fields
from itertools import takewhile
from textwrap import wrap
from typing import Any, NoReturn

from sitewalk.cli.main import program
from sitewalk.config.options import DECLARED, GROUPS, flag_of, parse_options
from sitewalk.config.values import SWITCH, Option, suggestion
from sitewalk.errors import UsageError
from sitewalk.inputs.config_files import from_variables

_HELP_COLUMN = 24


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=30)


class Parser(argparse.ArgumentParser):
    """Flags and arguments come in any order, abbreviations are off, and errors are UsageErrors."""

    def __init__(self, command: str, usage: str, description: str) -> None:
        prog = f"{program()} {command}".strip()
        super().__init__(
            prog, f"%(prog)s {usage}", description, formatter_class=_Formatter, allow_abbrev=False
        )
        self.options: list[str] = []
        self.renamed: dict[str, str] = {}
        """Flags of an earlier release, which are refused with their new names."""

    def error(self, message: str) -> NoReturn:
        raise UsageError(message)

    def parse(self, argv: Sequence[str]) -> argparse.Namespace:
        known = self._option_string_actions
        words = list(takewhile(lambda word: word != "--", argv))
        if "-h" in words:
            print(self.short_help(), end="")
            self.exit()
        for word in words:
            flag = word.partition("=")[0]
            if flag in self.renamed:
                self.error(f"{flag} is now {self.renamed[flag]}")
            if flag.startswith("--") and flag not in known and " " not in flag:
                if flag in map(flag_of, DECLARED):
                    self.error(f"{self.prog} does not take {flag}, which is for a plain crawl")
                self.error(f"unknown flag {flag}{suggestion(flag, known)}")
        return self.parse_intermixed_args(argv)

    def short_help(self) -> str:
        """Write one screen of help: the command's own flags, without the crawl's options."""
        own = self._action_groups[:2]
        rest = self._action_groups[2:]
        about = (self.description or "").partition("\n\n")[0]
        lines = [self.format_usage(), about, ""]
        for group in own:
            for action in group._group_actions:
                if action.dest != "help" and action.help != argparse.SUPPRESS:
                    lines += _help_lines(action)
        if rest or self.epilog:
            lines.append("--help lists more.")
        return "\n".join(lines) + "\n"

    def add_options(self, names: Collection[str], title: str | None = None) -> None:
        """Add flags for these options, under one title or under their groups' own."""
        shared = self.add_argument_group(title) if title else None
        for group in GROUPS.values():
            wanted = [
                each.name
                for each in fields(group)
                if each.name in names and each.name not in self.options
            ]
            if wanted:
                section = shared or self.add_argument_group(group.__doc__.lower())
                for name in wanted:
                    self.add_option(section, name)

    def add_option(self, section: argparse._ArgumentGroup, name: str) -> None:
        declared = DECLARED[name]
        if not declared.flag:
            return
        self.options.append(name)
        flags = [flag for flag in (declared.short, flag_of(name)) if flag]
        common: dict[str, Any] = {"dest": name, "default": argparse.SUPPRESS}
        help = describe(declared).replace("%", "%%")
        if declared.type is SWITCH:
            section.add_argument(*flags, action="store_true", help=help, **common)
            section.add_argument(
                f"--no-{flag_of(name)[2:]}", action="store_false", help=argparse.SUPPRESS, **common
            )
        else:
            action = "append" if declared.type.repeats else "store"
            section.add_argument(
                *flags, action=action, metavar=declared.type.metavar, help=help, **common
            )

    def given(self, args: argparse.Namespace) -> dict[str, Any]:
        """Parse the options that the user set. Flags beat SITEWALK_* variables."""
        variables = {
            name: value
            for name, value in from_variables(os.environ).items()
            if name in self.options
        }
        flags = {name: getattr(args, name) for name in self.options if hasattr(args, name)}
        return {**variables, **parse_options(flags, flag_of)}


def _help_lines(action: argparse.Action) -> list[str]:
    indent = " " * _HELP_COLUMN
    name = f"  {_as_typed(action)}  ".ljust(_HELP_COLUMN)
    help = (action.help or "").replace("%%", "%")
    if len(name) > _HELP_COLUMN:
        return [name.rstrip(), *wrap(help, 80, initial_indent=indent, subsequent_indent=indent)]
    return wrap(help, 80, initial_indent=name, subsequent_indent=indent)


def _as_typed(action: argparse.Action) -> str:
    flags = ", ".join(action.option_strings)
    if action.nargs == 0:
        return flags
    value = action.dest.upper()
    if action.choices:
        value = "{" + ",".join(action.choices) + "}"
    return f"{flags} {action.metavar or value}".strip()


def default_in_words(declared: Option) -> str | None:
    default = declared.default
    if declared.shown_default or not default:
        return declared.shown_default
    if isinstance(default, float):
        unit = "s" if declared.type.metavar == "T" else ""
        return f"{default:g}{unit}"
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    return str(default)


def describe(declared: Option) -> str:
    default = default_in_words(declared)
    return f"{declared.help} (default: {default})" if default else declared.help
