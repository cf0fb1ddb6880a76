"""All that the producer knows during one run. Its steps and its features share one `State`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from sitewalk.captures import ResponseCache
from sitewalk.config.options import Options
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.frontier.candidates import Candidates
from sitewalk.frontier.frontier import Frontier
from sitewalk.frontier.politeness import Politeness
from sitewalk.frontier.robots_gate import RobotsGate
from sitewalk.frontier.scope import Scope, Sites
from sitewalk.producer.commits import Commits
from sitewalk.producer.control import Control
from sitewalk.producer.hooks import Features
from sitewalk.producer.hosts import Hosts
from sitewalk.producer.seeds import SeedSites
from sitewalk.producer.seen import Seen
from sitewalk.sessions import Sessions
from sitewalk.sessions.credentials import Credentials
from sitewalk.standards.set_cookie import SavedCookie
from sitewalk.store.notes import COOKIES, SESSIONS
from sitewalk.store.reader import Store
from sitewalk.store.writer import Batch
from sitewalk.tasks import Kind


@dataclass(frozen=True)
class Setup:
    """What a run was given."""

    options: Options
    config: ConsumerConfig
    location: str = ":memory:"
    """Where its store is."""
    seed_urls: Sequence[str] = ()
    """The first few seeds that were given as arguments."""
    seed_kind: Kind = "page"
    resumed: Options | None = None
    """The options of the run that this one resumes."""
    earlier: Store | None = None
    """The crawl that `--since` names."""
    cache: ResponseCache | None = None
    cookies: Sequence[SavedCookie] = ()
    local_storage: dict[str, dict[str, str]] | None = None


class State:
    """The store, the seen set, the queue, and what is known of seeds, hosts and sessions."""

    def __init__(self, setup: Setup, commits: Commits, control: Control) -> None:
        options = setup.options
        self.setup = setup
        self.options = options
        self.control = control
        self.now = control.clock.now()
        """The time of the round that is being worked on."""
        self.features = Features()

        self.commits = commits
        self.store = commits.store
        self.counters = commits.counters
        self.seen = Seen(commits)

        self.sites = Sites()
        self.credentials = Credentials(options.identity.header, options.identity.auth)
        self.seeds = SeedSites(self.sites, commits, self.credentials)
        self.scope = Scope(
            options.scope,
            self.sites,
            options.fetch.folders,
            allow_private=options.fetch.allow_private,
        )
        self.candidates = Candidates(setup.config.rules, setup.config.download)

        self.robots_gate = RobotsGate(
            obey=not options.pace.ignore_robots,
            exempt_seeds=not (options.pace.robots or options.identity.untrusted_seeds),
            single_depth=options.scope.single_depth,
        )
        politeness = Politeness(options.pace, has_credentials=options.has_credentials)
        self.frontier = Frontier(politeness, self.robots_gate)
        self.frontier.level = -1  # every task stays in the store until the queue is loaded
        self.hosts = Hosts(options.retry, self.frontier, commits, self.seeds, control.clock)

        self.sessions = Sessions(
            options.identity.sessions,
            options.identity.proxy,
            saved_ids=self.store.get(SESSIONS) or (),
            saved_cookies=self.store.all(COOKIES),
            starting=setup.cookies,
            storage=setup.local_storage,
        )
        commits.before.append(self._save_sessions)

    def _save_sessions(self, batch: Batch) -> None:
        batch.set(SESSIONS, self.sessions.ids)
        # An account's cookies are as good as its password, and a resume gets its own.
        is_secret = self.options.login.has_account
        for name, jar in self.sessions.unsaved_cookies():
            batch.set(COOKIES[name], None if is_secret else jar)
