"""The three reliability indices and the events that they count, with their labels and formats."""

from typing import NamedTuple

from fir.formats import FORMATS


class Index(NamedTuple):
    name: str
    label: str
    unit: str
    format: str

    @property
    def title(self) -> str:
        return f"{self.label} ({self.name.upper()})"

    def format_value(self, value: float | None) -> str:
        return FORMATS[self.format].format_value(value)


SAIDI = Index("saidi", "Time without power", "minutes per customer", "1f")
SAIFI = Index("saifi", "Outage frequency", "outages per customer", "2f")
CAIDI = Index("caidi", "Restoration time", "minutes per outage", "1f")
INDICES = (SAIDI, SAIFI, CAIDI)

EVENTS = {
    "no_med": "Without major events",
    "all": "With major events",
    "no_los": "Loss of supply removed",
}


def format_events(events: str) -> str:
    """The label `EVENTS[events]`, for use within a sentence."""
    return "with " * (events == "no_los") + EVENTS[events].lower()


def format_measure(measure: str) -> str:
    """'CAIDI without major events' for caidi_no_med."""
    index, _, events = measure.partition("_")
    return f"{index.upper()} {format_events(events)}"
