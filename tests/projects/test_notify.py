"""Alerts reach a real mail server and a real webhook, and typed URLs reach nothing local."""

import email
import email.policy
import json
import os

import pytest

from sitewalk.errors import UsageError
from sitewalk.projects.history import Alert, Summary
from sitewalk.projects.notify import Notifier
from sitewalk.standards.urls import port_of
from tests.support.sites import closed_port

pytest.importorskip("apprise")


@pytest.fixture
def mailbox():
    from aiosmtpd.controller import Controller

    class Mailbox(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    box = Mailbox()
    server = Controller(box, hostname="127.0.0.1", port=port_of(closed_port()), ready_timeout=60)
    server.start()
    box.url = f"mailto://127.0.0.1:{server.port}?from=a@example.test&to=b@example.test"
    yield box
    server.stop()


@pytest.fixture
def history():
    return []


@pytest.fixture
def notifier(tmp_path, history):
    return Notifier(tmp_path / "notify.json", "shop", lambda: history)


def add_run(history, title=None):
    alert = title and Alert(title, f"<b>{title}</b> in full")
    history.append(Summary(run=len(history) + 1, started_at="", complete=True, alert=alert))


@pytest.mark.slow
def test_a_target_that_missed_an_alert_gets_it_with_the_next(notifier, history, mailbox, serve):
    hook = serve({"/s3cret": [500, "ok"]})
    add_run(history, "before")
    notifier.replace_all([mailbox.url, f"json://me:s3cret@127.0.0.1:{hook.port}/s3cret"])
    add_run(history, "first")
    (failure,) = notifier.send_unsent(allow_private=False)
    assert "s3cret" not in failure + repr(notifier.targets())
    assert [target.unsent for target in notifier.targets()] == [0, 1]

    add_run(history, "second")
    assert notifier.send_unsent(allow_private=False) == []
    add_run(history)
    assert notifier.send_unsent(allow_private=False) == []
    assert [mail["subject"] for mail in mailbox] == ["first", "second"]
    assert "<b>first</b> in full" in mailbox[0].get_body(["plain"]).get_content()
    _, posted = (json.loads(seen.body) for seen in hook.requests)
    assert posted["title"] == "second"
    assert "Not sent earlier: first" in posted["message"]


@pytest.mark.slow
def test_a_typed_url_is_guarded_when_it_is_used_as_well(notifier, serve, tmp_path):
    hook = serve({"/": "ok"})
    notifier.add(f"json://127.0.0.1:{hook.port}/", allow_private=True)
    (failure,) = notifier.send_test()
    assert "not a public address" in failure
    assert not hook.connections
    assert notifier.send_test(allow_private=True) == []
    assert len(hook.requests) == 1
    assert os.name == "nt" or (tmp_path / "notify.json").stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("url", "why"),
    [
        ("json://localhost:9/", "not a public address"),
        ("mailto://me:s3cret@example.test?smtp=127.0.0.1", "not a public address"),
        ("syslog://", "only with sitewalk watch"),
        ("mailto://me:s3cret@localhost?pgpprv=key.asc", "only with sitewalk watch"),
        ("nothing://me:s3cret@localhost", "not a notify URL"),
    ],
)
def test_a_typed_url_that_is_local_or_wrong_is_refused(notifier, url, why, caplog):
    with pytest.raises(UsageError, match=why) as refusal:
        notifier.add(url)
    assert "s3cret" not in str(refusal.value) + caplog.text
    assert not notifier.targets()
