"""A project is a folder: its settings, its recipe, its history, and a store for each run."""

from __future__ import annotations

import io
import os
import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from msgspec.structs import replace
from platformdirs import user_data_path

from sitewalk.config.options import flag_of, parse_options
from sitewalk.config.seeds import parse_seed
from sitewalk.errors import StoreError, UsageError
from sitewalk.formats.destination import writing
from sitewalk.inputs.config_files import from_variables
from sitewalk.inputs.text import read_text
from sitewalk.locks import FileLock, is_held
from sitewalk.projects.history import Summary
from sitewalk.projects.jobs import JobRequest
from sitewalk.projects.notify import Notifier
from sitewalk.projects.runs import Run
from sitewalk.projects.schedules import next_after
from sitewalk.projects.settings import (
    DEFAULT_OPTIONS,
    ProjectSettings,
    check_settings,
    has_audit_table,
    read_settings,
    write_settings,
)
from sitewalk.projects.state_files import read_state, write_state
from sitewalk.reports.findings import Finding
from sitewalk.standards.urls import host_of

_SETTINGS = "project.toml"
_OLD_RECIPE = "recipe.old.toml"
_OWN_FILES = (
    *(_SETTINGS, "recipe.toml", _OLD_RECIPE, "history.json", "metrics.prom", "notify.json"),
    *("dismissed.json", "watch.lock"),
)
_MAX_NAME = 60
_editing = threading.Lock()
"""For the files that a server's threads read, change and write back."""


def default_folder() -> Path:
    return user_data_path("sitewalk", appauthor=False) / "projects"


class Project:
    """One site that is crawled again and again."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(os.path.abspath(os.path.expanduser(folder)))
        self.name = self.folder.name
        self.settings_path = self.folder / _SETTINGS
        self.recipe_path = self.folder / "recipe.toml"
        self.history_path = self.folder / "history.json"
        self.notifier = Notifier(self.folder / "notify.json", self.name, self.history)

    def exists(self) -> bool:
        return self.settings_path.is_file()

    def settings(self) -> ProjectSettings:
        return read_settings(self.settings_path)

    def save(self, settings: ProjectSettings, audit: Any = None) -> None:
        """Check the settings and write them, and a new `[audit]` table if one is given."""
        check_settings(settings)
        with _editing:
            try:
                self.folder.mkdir(parents=True, exist_ok=True)
            except OSError as error:
                raise UsageError(f"cannot make {self.folder}: {error.strerror}") from None
            write_settings(self.settings_path, settings, audit)

    def use_recipe(self, text: str) -> None:
        if self.recipe_path.exists() and read_text(str(self.recipe_path), "recipe") != text:
            self._retire_recipe()
        with writing(str(self.recipe_path)) as file:
            file.write(text.encode())

    def _retire_recipe(self) -> None:
        """Make way for a new recipe. A person may have edited this one, so it is kept."""
        with suppress(FileNotFoundError):
            self.recipe_path.replace(self.folder / _OLD_RECIPE)

    def remove(self) -> None:
        """Delete the project's files. Its folder may hold others, such as a site's source."""
        for run in self.runs():
            run.remove()
        for name in _OWN_FILES:
            (self.folder / name).unlink(missing_ok=True)
        if self.folder.is_symlink():
            self.folder.unlink()
        for folder in (self.folder / "runs", self.folder):
            with suppress(OSError):
                folder.rmdir()

    def audit_config(self) -> Path | None:
        """Return the file to give an audit or a diff as `config`, if it has an `[audit]` table."""
        return self.settings_path if has_audit_table(self.settings_path) else None

    def secrets(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Parse the secrets that the settings name: as given, or from `.env` or the environment."""
        variables = dict(os.environ)
        if (self.folder / ".env").is_file():
            text = io.StringIO(read_text(str(self.folder / ".env"), "file"))
            saved = dotenv_values(stream=text, interpolate=False)
            variables |= {name: value for name, value in saved.items() if value}
        found = from_variables(variables) | parse_options(given)
        names = self.settings().secrets
        for name in names:
            if not found.get(name):
                raise UsageError(
                    f"this project needs {flag_of(name)}, which is never saved: set "
                    f"SITEWALK_{name.upper()} in the environment, or in the project's .env file"
                )
        return {name: found[name] for name in names}

    def lock(self) -> FileLock:
        """Keep the runs of this project to this process."""
        return FileLock(str(self.folder / "watch.lock"), f"another watch is using {self.folder}")

    def is_locked(self) -> bool:
        return is_held(str(self.folder / "watch.lock"))

    # Runs.

    def runs(self) -> list[Run]:
        """Return the runs that are kept, newest first."""
        return list(filter(None, map(self.run, self._run_ids())))

    def run(self, id: str) -> Run | None:
        if not re.fullmatch(r"[1-9][0-9]{0,9}", id):
            return None
        try:
            return Run(self.folder / "runs" / id)
        except StoreError:  # it is being made or pruned
            return None

    def runs_with_stores(self, numbers: Iterable[int]) -> list[Run]:
        runs = (self.run(str(number)) for number in numbers)
        return [run for run in runs if run and run.has_store]

    def last_run(self) -> Run | None:
        return next(filter(None, map(self.run, self._run_ids())), None)

    def last_complete_run(self) -> Run | None:
        return next(self._complete_runs(), None)

    def base_for(self, run: Run) -> Run | None:
        """Return the last complete run before one, to compare it with, unless of another site."""
        earlier = (each for each in self._complete_runs() if each.number < run.number)
        base = next((each for each in earlier if each.has_store), None)
        if base is None:
            return None
        return base if base.hosts == run.hosts or base.hosts & run.hosts else None

    def _complete_runs(self) -> Iterator[Run]:
        runs = filter(None, map(self.run, self._run_ids()))
        return (run for run in runs if (summary := run.summary()) and summary.complete)

    def next_run_at(self) -> datetime | None:
        """Return when the schedule wants a run. That is in the past if one was missed."""
        every = self.settings().every
        if every is None:
            return None
        last = self.last_run()
        if last is None:
            return datetime.now(UTC)
        return next_after(every, datetime.fromisoformat(last.created_at))

    def request(self) -> JobRequest:
        """Return what a run would do, by the settings of today."""
        settings = self.settings()
        try:
            check_settings(settings)
        except UsageError as error:
            raise UsageError(f"{self.settings_path}: {error}") from None
        return JobRequest(
            kind="scrape" if settings.table or settings.example else "crawl",
            urls=[parse_seed(url, route=True) for url in settings.urls],
            options=DEFAULT_OPTIONS | settings.options,
            example=settings.example,
            owner=self.name,
        )

    def new_run(self) -> Run:
        """Make the folder of a run. It takes the place of one that was left unfinished."""
        request = self.request()
        if last := self.last_run():
            last.cancel()
            is_new_example = request.example and request.example != last.request.example
            if is_new_example:
                self._retire_recipe()
        numbers = [*map(int, self._run_ids()), *(each.run for each in self.history())]
        folder = self.folder / "runs" / str(max(numbers, default=0) + 1)
        folder.mkdir(parents=True)
        return Run.create(folder, request, map(host_of, request.urls))

    def prune(self, keep: int, spared: Iterable[int]) -> None:
        """Delete all but the newest runs, and those whose numbers are `spared`."""
        numbers = set(spared)
        for run in self.runs()[keep:]:
            if run.number not in numbers and not run.is_running():
                run.remove()

    def history(self) -> list[Summary]:
        """Return the summary of every run that ended, oldest first, even if it was pruned."""
        return read_state(self.history_path, list[Summary]) or []

    def _run_ids(self) -> list[str]:
        names = (path.name for path in self.folder.glob("runs/*"))
        return sorted((name for name in names if name.isdecimal()), key=int, reverse=True)

    # Findings that a person does not want to hear of.

    def dismissed(self) -> set[tuple[str, str]]:
        """Return each check with a URL. An empty URL stands for all."""
        return read_state(self.folder / "dismissed.json", set[tuple[str, str]]) or set()

    def dismiss(self, check: str, url: str = "") -> None:
        with _editing:
            write_state(self.folder / "dismissed.json", sorted(self.dismissed() | {(check, url)}))

    def restore(self, check: str, url: str = "") -> None:
        with _editing:
            write_state(self.folder / "dismissed.json", sorted(self.dismissed() - {(check, url)}))

    def without_dismissed(self, findings: Iterable[Finding]) -> list[Finding]:
        """Take the dismissed places out of findings that list all of theirs."""
        dismissed = self.dismissed()
        kept = []
        for finding in findings:
            rows = [row for row in finding.examples if (finding.check, row.url) not in dismissed]
            left = finding.count - (len(finding.examples) - len(rows))
            if left and (finding.check, "") not in dismissed:
                kept.append(replace(finding, count=left, examples=rows))
        return kept


class Projects:
    """The projects in one folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def all(self) -> list[Project]:
        folders = (path.parent for path in self.folder.glob(f"[!.]*/{_SETTINGS}"))
        return [Project(folder) for folder in sorted(folders)]

    def get(self, name: str) -> Project | None:
        return next((project for project in self.all() if project.name == name), None)

    def create(self, url: str, name: str | None = None) -> Project:
        """Make a project in a folder that is named after `name`, or else after the host."""
        settings = ProjectSettings(urls=[parse_seed(url, route=True)])
        check_settings(settings)
        words = re.findall(r"[\w.]+", (name or host_of(settings.urls[0])).lower())
        stem = "-".join(words)[:_MAX_NAME].strip(".-") or "site"
        for number in count(1):
            folder = self.folder / (stem if number == 1 else f"{stem}-{number}")
            try:
                folder.mkdir(parents=True)
            except FileExistsError:
                continue
            break
        project = Project(folder)
        project.save(settings)
        return project
