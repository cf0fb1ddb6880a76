"""What each kind of job does, in its own process."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from sitewalk.config.options import parse_options
from sitewalk.errors import CrawlError, UsageError
from sitewalk.features.shared_hosts import HOSTS_FOLDER, SharedHosts
from sitewalk.inputs.redirect_maps import Move, read_map
from sitewalk.projects.jobs import Job, JobRequest, State
from sitewalk.projects.missing_pages import MissingPages
from sitewalk.projects.project import Project
from sitewalk.projects.queue import Policy
from sitewalk.projects.runs import Run
from sitewalk.projects.state_files import write_state
from sitewalk.run.crawl import Crawl
from sitewalk.run.spec import CrawlSpec, make_spec
from sitewalk.store.sqlite import remove_files


class Work:
    """Does a job, or goes on with it, and notes how that ended."""

    def __init__(self, job: Job, policy: Policy, run_crawl: Callable[[Crawl], None]) -> None:
        self._job = job
        self._policy = policy
        self._run_crawl = run_crawl
        self._request = job.whole_request()
        self.state: State = "done"
        self.problem: str | None = None
        self.was_interrupted = False

    def do(self) -> None:
        given = parse_options(self._request.options) | self._options_of_run()
        given |= parse_options(self._policy.options)
        match self._request.kind:
            case "crawl":
                self._run(Crawl(self._spec(given)))
            case "scrape":
                self._scrape(given)
            case "sitemap":
                self._read_sitemaps(given)
            case "redirects":
                self._verify_redirects(given)

    def fail(self, problem: str) -> None:
        self.state = "failed"
        self.problem = problem

    def _options_of_run(self) -> dict[str, Any]:
        """Return a project's secrets and its last store. No other job reads the environment."""
        if not isinstance(self._job, Run):
            return {}
        project = Project(self._job.project_folder)
        options = project.secrets(self._policy.secrets)
        base = project.base_for(self._job)
        # With --since, a table that has halved is taken for a broken one, run after run.
        has_own_minimum = self._request.kind == "scrape" and "min_items" in self._request.options
        options["since"] = str(base.store_path) if base and not has_own_minimum else None
        if not options["since"]:
            options["trust_lastmod"] = False
        return options

    def _spec(self, given: dict[str, Any]) -> CrawlSpec:
        kept = {"store": str(self._job.store_path), "resume": self._job.store_path.exists()}
        spec = make_spec(self._request.urls, given | kept)
        spec = replace(spec, runs_saved_code=True)
        if self._policy.shared_folder:
            hosts = Path(self._policy.shared_folder, HOSTS_FOLDER)
            spec = replace(spec, features=(partial(SharedHosts, folder=hosts),))
        job = self._job
        if isinstance(job, Run) and (base := Project(job.project_folder).base_for(job)):
            asking = partial(MissingPages, run=job, base=base)
            spec = replace(spec, features=(*spec.features, asking))
        if self._request.adapter:
            spec = pkgutil.resolve_name(self._request.adapter)(self._job, spec)
        return spec

    def _run(self, crawl: Crawl) -> None:
        self._run_crawl(crawl)
        stats = crawl.stats
        self.was_interrupted = stats.stop_reason == "interrupted"
        self.problem = stats.problem
        if stats.stop_reason == "max_time":
            self.problem = self.problem or "the crawl stopped at --max-time"
        if self.problem:
            self.state = "incomplete" if stats.pages else "failed"

    def _scrape(self, given: dict[str, Any]) -> None:
        from sitewalk.run.scrape import Scrape

        recipe = self._job.recipe_path
        example = {} if recipe.exists() else self._request.example
        scrape = Scrape(self._spec(given), example, recipe)
        self._run(scrape.crawl)
        if not self.was_interrupted:
            scrape.run()  # the crawl has ended, so this only saves a repaired recipe

    def _read_sitemaps(self, given: dict[str, Any]) -> None:
        from sitewalk.reports.sitemap import SitemapReading

        store = str(self._job.store_path)
        remove_files(store)  # reading sitemaps is quick, so it starts again
        reading = SitemapReading(self._request.urls[0], given, store)
        self._run(reading.crawl)
        try:
            if not self.was_interrupted:
                reading.check_complete()
        except CrawlError as error:
            self.state = "incomplete"
            self.problem = str(error)

    def _verify_redirects(self, given: dict[str, Any]) -> None:
        from sitewalk.reports.redirects import verify

        report = verify(moves_in(self._job.folder, self._request), given, self._run)
        if self.was_interrupted:
            return
        write_state(self._job.folder / "result.json", report.to_dict())
        self.state = "done"  # a URL that does not answer is a row of the report
        self.problem = None


def moves_in(folder: Path, request: JobRequest) -> list[Move]:
    """Read the map of a `redirects` job."""
    path = next(folder.glob("map.*"), None)
    if path is None:
        raise UsageError("give a redirect map")
    old_site, new_site, *_ = [*request.urls, "", ""]
    try:
        return read_map(str(path), old_site or None, new_site or None)
    except UsageError as error:
        raise UsageError(str(error).replace(str(path), "the map")) from None
