"""`fir serve --notify`: one message for each run of the home that emitted an event or failed."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import filterfalse
from typing import TYPE_CHECKING

from fir.errors import FirError
from flows.history import RunHistory, RunRecord
from flows.progress import logger

if TYPE_CHECKING:
    from apprise import Apprise

POLL_INTERVAL_SECONDS = 1
RETRY_DELAY_SECONDS = (10, 60, 600, 3600, 6 * 3600)
STOP_TIMEOUT_SECONDS = 20


@dataclass
class Notification:
    service: Apprise
    title: str
    body: str
    is_failure: bool
    retry_count: int = 0
    retry_time: float = 0


def parse_services(urls: Sequence[str]) -> list[Apprise]:
    """One sender per URL, so that a retry for one URL does not resend to the others."""
    if not urls:
        return []
    from apprise import Apprise, AppriseAsset

    logging.getLogger("apprise").setLevel(logging.CRITICAL)
    asset = AppriseAsset(app_id="gridfir", app_desc="gridfir", image_url_mask="", image_url_logo="")
    services = []
    for number, url in enumerate(dict.fromkeys(urls), 1):
        service = Apprise(asset=asset)
        if not service.add(url):
            raise FirError(  # without the URL, which contains a secret
                f"--notify number {number} is not an address that Apprise knows. Write a webhook "
                "as json://HOST/PATH (jsons:// for HTTPS), e-mail as mailto://USER:PASSWORD@HOST, "
                "and Slack as its webhook's URL."
            )
        services.append(service)
    return services


class Notifier:
    """Sends a notification for each run that ends after its creation."""

    def __init__(self, history: RunHistory, services: Sequence[Apprise]) -> None:
        self.history, self.services = history, services
        self.last_end_order = history.get_last_end_order()
        self.last_refresh_error = ""
        self.pending: list[Notification] = []

    def poll(self) -> None:
        for run in self.history.list_ended_after(self.last_end_order):
            self.last_end_order = run.end_order or self.last_end_order
            self._enqueue(run)
        self.pending = list(filterfalse(self._try_send, self.pending))

    def _enqueue(self, run: RunRecord) -> None:
        error = run.error
        if run.flow == "refresh" and run.state != "Cancelled":
            # Scheduled runs repeat a persistent error; send it only the first time.
            if error == self.last_refresh_error and not run.messages:
                error = ""
            self.last_refresh_error = run.error
        body = run.messages + (f"The {run.flow} flow failed. {error}" if error else "")
        if body:
            title = f"gridfir: {run.name}{' failed' if error else ''}"
            self.pending += [
                Notification(service, title, body.strip(), bool(error)) for service in self.services
            ]

    def _try_send(self, notification: Notification) -> bool:
        """Send `notification` if it is due. True if it was delivered or has no retries left."""
        if time.monotonic() < notification.retry_time:
            return False
        service, kind = notification.service, "failure" if notification.is_failure else "success"
        if service.notify(notification.body, notification.title, kind, body_format="text"):
            return True
        failure = f"{service[0].service_name} did not accept notification {notification.title!r}"
        if notification.retry_count == len(RETRY_DELAY_SECONDS):
            logger.warning(f"{failure}; giving up.")
            return True
        delay = RETRY_DELAY_SECONDS[notification.retry_count]
        logger.warning(f"{failure}; trying again in {delay} seconds.")
        notification.retry_count += 1
        notification.retry_time = time.monotonic() + delay
        return False


@contextmanager
def run_notifier(history: RunHistory, services: Sequence[Apprise]) -> Iterator[Callable[[], None]]:
    """Send notifications from a thread. Yield a function that stops it early."""
    notifier, stop_event = Notifier(history, services), threading.Event()

    def poll_until_stopped() -> None:
        while True:
            is_stopped = stop_event.wait(POLL_INTERVAL_SECONDS)
            try:
                notifier.poll()
            except sqlite3.Error as error:
                logger.warning(f"{history.file} could not be read for notifications ({error}).")
            if is_stopped:
                return

    thread = threading.Thread(target=poll_until_stopped, daemon=True)
    thread.start()
    try:
        yield stop_event.set
    finally:
        stop_event.set()
        thread.join(STOP_TIMEOUT_SECONDS)
