from uuid import uuid4

import pytest

from fir.errors import FirError
from flows.history import RunHistory
from flows.server import notifications
from flows.server.notifications import Notifier, parse_services
from tests.flows.harness import serve_webhook

pytestmark = pytest.mark.filterwarnings("ignore:.imghdr. is deprecated")  # in Apprise


@pytest.fixture
def history(tmp_path):
    return RunHistory(tmp_path)


def record_run(history, *messages, error="", flow="refresh"):
    run_id = str(uuid4())
    history.start(run_id, flow, "A run")
    for message in messages:
        history.add_message(run_id, message)
    for _ in range(2):  # the run and its runner may both report a crash
        history.end(run_id, flow, "A run", "Failed" if error else "Completed", error)


def build_services(*hooks):
    return parse_services([hook.url for hook in hooks])


def test_each_message_is_sent_once(history):
    record_run(history, "Before the server started.")
    with serve_webhook() as hook:
        notifier = Notifier(history, build_services(hook))
        record_run(history)
        record_run(history, "Loaded <2024>.", "A report.")
        for error in ("Down.", "Down.", "Broken.", "", "Broken."):
            record_run(history, error=error)
        record_run(history, "Loaded 2025.", error="Broken.")
        record_run(history, error="Broken.", flow="ingest")
        notifier.poll()
        notifier.poll()
    assert [body["message"] for body in hook.received] == [
        "Loaded <2024>.\nA report.",
        "The refresh flow failed. Down.",
        "The refresh flow failed. Broken.",
        "The refresh flow failed. Broken.",
        "Loaded 2025.\nThe refresh flow failed. Broken.",
        "The ingest flow failed. Broken.",
    ]


def test_only_the_failing_url_is_retried(history, monkeypatch, caplog):
    monkeypatch.setattr(notifications, "RETRY_DELAY_SECONDS", (0, 0))
    with serve_webhook() as healthy, serve_webhook() as failing:
        notifier, failing.status = Notifier(history, build_services(failing, healthy)), 500
        record_run(history, "News.")
        notifier.poll()
        assert "trying again" in caplog.text
        failing.status = 200
        notifier.poll()
        notifier.poll()
    assert len(healthy.received) == len(failing.received) == 1


def test_invalid_url_is_rejected_without_printing_its_secret():
    with pytest.raises(FirError, match="number 2 is not an address") as error:
        parse_services(["json://127.0.0.1/hook", "nonsense://secret@127.0.0.1"])
    assert "secret" not in str(error.value)
