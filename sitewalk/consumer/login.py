"""In a consumer: what a response says about being logged in."""

from __future__ import annotations

from sitewalk.consumer.config import ConsumerConfig
from sitewalk.consumer.context import Context, Writes
from sitewalk.consumer.messages import Job, Outcome, page_error
from sitewalk.consumer.timelimit import TimeLimit
from sitewalk.extract.document import Document
from sitewalk.extract.login import (
    LoginPage,
    has_password_field,
    has_text,
    is_only_login,
    logout_links,
    offers_logout,
    read_login_page,
    shows_login_form,
)
from sitewalk.fetch.protocol import FetchResponse
from sitewalk.frontier.candidates import Candidates
from sitewalk.sessions.login import LOOKS_LIKE_LOGIN
from sitewalk.tasks import KINDS


class LoginSigns:
    """Reads login forms, and tells a page from what a site shows in its place when logged out."""

    def __init__(self, config: ConsumerConfig) -> None:
        self._config = config
        self._candidates = Candidates(config.rules)

    def withholds(self, job: Job, response: FetchResponse, outcome: Outcome) -> bool:
        """Whether the page is to be left unread. No handler may see what is not the real page."""
        config, kind = self._config, KINDS[job.kind]
        if kind.is_login:  # whatever its status, since a refusal may say why
            outcome.login_page = read_login_page(
                _document(job, response), config.login_names, config.login_proof
            )
        outcome.logged_out = job.logged_in and response.status == 401
        if job.logged_in and (kind.is_file or kind.is_check) and response.body:
            outcome.logged_out |= shows_login_form(_document(job, response), config.login_names)
        if outcome.logged_out or not kind.is_page:
            return outcome.logged_out
        if not config.has_account and config.logged_out is None:
            if job.is_hop or LOOKS_LIKE_LOGIN.search(job.url):
                outcome.has_password = has_password_field(_document(job, response))
            return False
        page = _document(job, response)
        outcome.has_password = has_password_field(page)
        outcome.is_only_login = job.is_seed and is_only_login(page)
        outcome.logged_out = job.logged_in and (
            _api_turned_away(job, response) or shows_login_form(page, config.login_names)
        )
        if config.logged_out and not outcome.logged_out and not 300 <= response.status < 400:
            self._ask(job, response, outcome)
        if outcome.logged_out or outcome.record.error:
            return True
        page.hash_routes = config.fetch.hash_routes
        outcome.logout_links = logout_links(page)
        if config.login_names:
            outcome.login_page = LoginPage(
                offers_logout=offers_logout(page), has_proof=has_text(page, config.login_proof)
            )
        return False

    def _ask(self, job: Job, response: FetchResponse, outcome: Outcome) -> None:
        def ask() -> None:
            ctx = Context(job, response, self._candidates, Writes(), False)
            outcome.logged_out = bool(self._config.logged_out and self._config.logged_out(ctx))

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


def _document(job: Job, response: FetchResponse) -> Document:
    return Document(job.url, response.body or b"", response.status, response.headers)
