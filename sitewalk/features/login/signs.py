"""In a consumer: what a response says about being logged in."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec import Struct

from sitewalk.config.options import Options
from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.hooks import PageHook
from sitewalk.consumer.messages import Attachment, Job, Outcome, page_error
from sitewalk.extract.document import Document
from sitewalk.extract.login import (
    LoginPage,
    has_password_field,
    has_text,
    is_login_page,
    logout_links,
    names_a_login,
    offers_logout,
    read_login_page,
    shows_login_form,
)
from sitewalk.features.login.rules import LOOKS_LIKE_LOGIN
from sitewalk.standards.urls import target_of
from sitewalk.tasks import KINDS

if TYPE_CHECKING:
    from sitewalk.fetch.protocol import FetchResponse


class Signs(Struct, array_like=True):
    """What one response showed."""

    logged_out: bool = False
    """It stands in place of the page, since the session has ended."""
    has_password: bool = False
    is_login_page: bool = False
    """It is there for its login form, and is not a page with a login box."""
    logout_links: list[str] = []
    page: LoginPage | None = None


SIGNS = Attachment("login", Signs)
LOGGED_IN = Attachment("logged_in", bool)
"""The job goes where the crawl has logged in, so a 401 or a login form says that this has ended."""

_NO_SIGNS = Signs()


def signs_of(outcome: Outcome) -> Signs:
    return SIGNS.get(outcome) or _NO_SIGNS


class LoginSigns(PageHook):
    """Reads login forms, and keeps from handlers what a site shows in place of a member's page."""

    def __init__(self, options: Options) -> None:
        login = options.login
        self._field_names = tuple(login.login_field)  # their values stay in the producer
        self._proof_text = login.login_proof
        self._logged_out = login.logged_out
        self._is_guest = not options.has_credentials and login.logged_out is None

    def open(self, config: ConsumerConfig) -> None:
        self._config = config

    def inspect(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        if self._is_guest and not (job.is_hop or LOOKS_LIKE_LOGIN.search(job.url)):
            return False
        signs = Signs()
        SIGNS.put(outcome, signs)
        page = Document(job.url, response.body or b"", response.status, response.headers)
        if job.kind == "login":  # whatever its status, since a refusal may say why
            signs.page = read_login_page(page, self._field_names, self._proof_text)
        if LOGGED_IN.get(job):
            signs.logged_out = self._shows_ended_session(job, response, page)
        if not KINDS[job.kind].is_page or (signs.logged_out and response.status == 401):
            return signs.logged_out

        signs.has_password = has_password_field(page)
        if signs.has_password:
            is_named = bool(LOOKS_LIKE_LOGIN.search(target_of(job.url)))
            signs.is_login_page = is_login_page(page, is_named_so=is_named)
        if self._is_guest:
            return False
        if self._logged_out and not signs.logged_out and not 300 <= response.status < 400:
            self._ask_user(job, response, outcome, signs)
        if signs.logged_out or outcome.record.error:
            return True
        self._read_members_page(page, signs)
        return False

    def _shows_ended_session(self, job: Job, response: FetchResponse, page: Document) -> bool:
        kind = KINDS[job.kind]
        if response.status == 401 or (kind.is_page and _api_turned_away(job, response)):
            return True
        if names_a_login(target_of(job.url)) and not job.is_hop:  # it shows its form to members too
            return False
        may_be_form = kind.is_page or kind.is_file or kind.is_check or job.kind == "inspection"
        return may_be_form and bool(response.body) and shows_login_form(page, self._field_names)

    def _read_members_page(self, page: Document, signs: Signs) -> None:
        page.hash_routes = self._config.fetch.hash_routes
        signs.logout_links = logout_links(page)
        if self._field_names:
            has_proof = has_text(page, self._proof_text)
            signs.page = LoginPage(offers_logout=offers_logout(page), has_proof=has_proof)

    def _ask_user(self, job: Job, response: FetchResponse, outcome: Outcome, signs: Signs) -> None:
        """Call the user's `logged_out` function."""
        from sitewalk.consumer.context import Context, Writes  # slow to import in the producer
        from sitewalk.consumer.timelimit import TimeLimit
        from sitewalk.frontier.candidates import Candidates

        def ask() -> None:
            ctx = Context(job, response, Candidates(self._config.rules), Writes(), False)
            signs.logged_out = bool(self._logged_out(ctx))

        try:
            TimeLimit(self._config.time_limit).run(ask)
        except BaseException as error:  # as with a handler, it may even call sys.exit()
            problem = f"logged_out raised {type(error).__name__}: {error}"
            outcome.record.error = page_error("handler", problem)


def _api_turned_away(job: Job, response: FetchResponse) -> bool:
    """An app's shell is served to anyone. It is its API that knows of the session."""
    if job.visitor is None or response.visit is None:
        return False
    return any(url not in job.visitor.forbidden for url in response.visit.unauthorized)
