"""Progress messages. Flows log them, and the terminal displays them."""

import logging

logger = logging.getLogger("fir")  # also receives the library's notices
ACTIVITY_LEVEL = logging.DEBUG + 1
SIMULATED_NOTICE = "Simulated data: nothing here describes a real utility."


def show_activity(activity: str) -> None:
    """Display `activity` until the next one starts. Messages at level INFO stay on the screen."""
    logger.log(ACTIVITY_LEVEL, activity)
