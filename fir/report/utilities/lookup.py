"""Resolve a user's query to the selection of one utility."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from fir.errors import FirError, Option
from fir.formats import format_list
from fir.report.report_queries import read_records
from fir.report.utilities.directory import Directory
from fir.report.utilities.name_matching import tokenize
from fir.report.utilities.selection import Selection
from fir.store import connect, publish
from fir.study.runs import find_main_study, load_study
from fir.utility.proposal import Proposal
from fir.warehouse.geography import find_state
from fir.warehouse.home import Home


@contextmanager
def open_directory(home: Home) -> Iterator[Directory]:
    with connect(home) as db:
        yield Directory(db, read_records(db))


@contextmanager
def open_selection(
    home: Home, name: str, state: str | None = None, **options: Any
) -> Iterator[Selection]:
    """Select the utility that `name` identifies. `options` are those of `select_utility`."""
    with open_directory(home) as directory:
        keys = directory.find(name, find_state(directory.db, state) if state else None)
        yield select_utility(home, directory, keys, **options)


def select_utility(
    home: Home,
    directory: Directory,
    keys: Sequence[str],
    *,
    peers: Sequence[str] = (),
    year: int | None = None,
    run: str | None = None,
    proposal: Proposal | None = None,
) -> Selection:
    """`keys` must have one element. `run` is a run's name or id; by default, the main study."""
    if len(keys) > 1:
        states = ", ".join(key.rpartition("-")[2] for key in keys)
        raise FirError(
            f"This utility files in several states: {states}.",
            f"Give its id with a state, such as {keys[0]}.",
            t"Or choose one with {Option('state')}.",
        )
    years = directory.records.utility_years.filter(key=keys[0])["year"].to_list()
    if year is not None and year not in years:
        raise FirError(f"{keys[0]} has no filing for {year}. It filed for {format_list(years)}.")
    peer_keys = (key for peer in _split_names(peers, directory) for key in directory.find(peer))
    group_keys = list(dict.fromkeys([*keys, *peer_keys]))
    if peers and len(group_keys) == 1:
        raise FirError("Name at least one peer besides the utility itself.")
    study = load_study(home, run) if run else find_main_study(home)
    return Selection(directory, study, keys, year, group_keys if peers else (), proposal)


def _split_names(peers: Sequence[str], directory: Directory) -> list[str]:
    """Split lists at commas, but not inside a name such as 'Duke Energy Carolinas, LLC'."""
    filed_names = directory.latest_filings["utility_name"]
    suffixes = {tokenize(suffix) for name in filed_names for suffix in name.split(",")[1:]}
    names: list[str] = []
    for part in filter(None, (part.strip() for peer in peers for part in peer.split(","))):
        if names and tokenize(part) in suffixes:
            names[-1] += f", {part}"
        else:
            names.append(part)
    return names


def add_utility_name(home: Home, query: str, state: str | None, name: str) -> str:
    """Store `name` as an alias of the utility that `query` identifies; return a confirmation."""
    name = " ".join(name.split())
    if not "".join(tokenize(name)).strip("0123456789"):
        raise FirError(f"The name '{name}' is not searchable. It must contain a word.")
    with open_directory(home) as directory:
        keys = directory.find(query, find_state(directory.db, state) if state else None)
    with publish(home) as db:
        for utility_id, code in (key.split("-") for key in keys):
            db.execute(
                "insert into utility_names (utility_id, state, name) select $1::integer, $2, $3 "
                "except select utility_id, state, name from utility_names",
                [utility_id, code, name],
            )
    return f"'{name}' now finds {format_list(keys)}; in a report, from the next one that is built."
