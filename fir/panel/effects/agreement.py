"""When the event study agrees with the estimate. Quick commands import it, so it is apart."""

# On precise data, two methods that weight the entities differently are bound to differ a little.
_TOLERANCE = 0.2


def is_consistent(estimate: float, low: float, high: float, implied: float) -> bool:
    """Whether `implied` lies from `low` to `high`, or within a fifth of their `estimate`."""
    return low <= implied <= high or abs(implied - estimate) <= _TOLERANCE * abs(estimate)
