"""Match a query against utilities' names, ids and counties.

The browser's search implements the same rules with the word lists below; a test compares the two.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from rapidfuzz.distance import OSA

# Expansions of the abbreviations in EIA's names.
ABBREVIATIONS = {
    "assn": "association",
    "assoc": "association",
    "auth": "authority",
    "comm": "commission",
    "coop": "cooperative",
    "dept": "department",
    "dist": "district",
    "ec": "electric cooperative",
    "el": "electric",
    "elec": "electric",
    "emc": "electric membership",
    "ft": "fort",
    "illum": "illuminating",
    "lt": "light",
    "member": "membership",
    "mt": "mount",
    "pub": "public",
    "pud": "public utility district",
    "pwr": "power",
    "saint": "st",
    "serv": "service",
    "svc": "service",
    "util": "utility",
    "utilities": "utility",
    "utils": "utility",
}
STOP_WORDS = ["co", "company", "corp", "corporation", "inc", "llc", "lp", "ltd", "of", "the"]
# Words too common to distinguish utilities.
GENERIC_WORDS = [
    *("association", "board", "borough", "city", "cooperative", "department", "district"),
    *("electric", "energy", "gas", "light", "membership", "no", "power", "public", "rural"),
    *("service", "town", "utility", "village", "water"),
]
COUNTY_WORDS = ["borough", "city", "county", "parish"]

MatchKind = Literal["sure", "county", "weak"]


class Entry(NamedTuple):
    """A utility in one state."""

    key: str  # "5109-MI"
    names: Sequence[str]  # its newest filed name first
    counties: Sequence[str]
    has_scorecard: bool

    @property
    def utility_id(self) -> str:
        return self.key.partition("-")[0]

    @property
    def state(self) -> str:
        return self.key.partition("-")[2]


class Match(NamedTuple):
    """`sure` is one utility, in one or more states. `weak` is a list of candidates."""

    kind: MatchKind
    entries: list[Entry]


def match_query(entries: Sequence[Entry], states: dict[str, str], query: str) -> Match:
    """Apply the first of `RULES` that matches any entry. `states` maps codes to names."""
    if by_id := re.fullmatch(r"0*([0-9]+)(?:[\s,-]+([a-z]{2}))?", query.strip().lower()):
        number, state = by_id.groups("")
        matches = [e for e in entries if e.utility_id == number and state in ("", e.state.lower())]
        return _classify_matches(matches, "sure")
    interpretations = [(entries, query)]
    if suffix := _split_state_suffix(states, query):
        interpretations.insert(0, ([e for e in entries if e.state == suffix[0]], suffix[1]))
    for rule, kind in RULES:
        for candidates, text in interpretations:
            if tokenize(text) and (matches := [entry for entry in candidates if rule(text, entry)]):
                # "Pacific Power" is part of "Sierra Pacific Power", but a different company.
                is_partial = rule in (_matches_words, _matches_prefixes)
                is_weak = is_partial and not any(
                    _is_leading_match(text, name) for name in matches[0].names
                )
                return _classify_matches(matches, "weak" if is_weak else kind)
    return Match("weak", [])


@lru_cache(50_000)
def tokenize(text: str, keep_and: bool = False) -> tuple[str, ...]:
    """Split `text` into lowercase, expanded words, without punctuation, accents or stop words."""
    text = unicodedata.normalize("NFKD", re.sub(r"\([A-Z]{2}\)\s*$", "", text)).lower()
    text = re.sub("[.'\u2019\u0300-\u036f]", "", text).replace("&", " and ")
    text = " ".join(re.findall(r"[^\W_]+", text))
    text = re.sub(r"\bco op", "coop", re.sub(r"\b(\w) (?=\w\b)", r"\1", text))  # "E M C"
    expanded = " ".join(ABBREVIATIONS.get(word, word) for word in text.split()).split()
    return tuple(w for w in expanded if w not in STOP_WORDS and (keep_and or w != "and"))


def _classify_matches(matches: list[Entry], kind: MatchKind) -> Match:
    if kind != "sure":
        return Match(kind, matches)
    if len({entry.utility_id for entry in matches}) != 1:
        return Match("weak", matches)
    return Match("sure", [entry for entry in matches if entry.has_scorecard] or matches)


def _split_state_suffix(states: dict[str, str], query: str) -> tuple[str, str] | None:
    """Return the code of the state that ends `query`, and the text before it."""
    codes = {text.lower(): code for code, name in states.items() for text in (code, name)}
    suffix = re.fullmatch(rf"(.+?)[\s,(-]+({'|'.join(codes)})\W*", query.strip(), re.I | re.A)
    if not suffix or (suffix[2].lower() == "co" and (suffix[2] != "CO" or query.isupper())):
        return None  # "Co" abbreviates company; only "CO" is Colorado
    return codes[suffix[2].lower()], suffix[1]


def _normalize(text: str) -> str:
    return "".join(tokenize(text))


def _is_similar(query: str, name: str) -> bool:
    """Allow an edit distance of 1 from four letters, and 2 from eight."""
    max_edits = min(len(query) // 4, 2)
    return OSA.distance(query, name, score_cutoff=max_edits) <= max_edits


def _is_prefix_match(text: str, name: str) -> bool:
    return all(any(word.startswith(prefix) for word in tokenize(name)) for prefix in tokenize(text))


def _is_leading_match(text: str, name: str) -> bool:
    """Whether `text` prefix-matches `name`, including its first non-generic word (4+ letters)."""
    first = next((w for w in tokenize(name) if w not in GENERIC_WORDS and not w.isdecimal()), "")
    has_first = any(w == first or (len(w) >= 4 and first.startswith(w)) for w in tokenize(text))
    return has_first and _is_prefix_match(text, name)


def _matches_with_and(text: str, entry: Entry) -> bool:
    """Match exactly, including "and", which distinguishes PG&E from PGE."""
    query = tokenize(text, True)
    return "and" in query and any(query == tokenize(name, True) for name in entry.names)


def _matches_exactly(text: str, entry: Entry) -> bool:
    return _normalize(text) in map(_normalize, entry.names)


def _serves_county(text: str, entry: Entry) -> bool:
    *county, last = tokenize(text)
    county += [last] * (last == "city")  # Baltimore City is distinct from Baltimore County
    return last in COUNTY_WORDS and "".join(county) in map(_normalize, entry.counties)


def _matches_words(text: str, entry: Entry) -> bool:
    return any(set(tokenize(text)) <= set(tokenize(name)) for name in entry.names)


def _matches_prefixes(text: str, entry: Entry) -> bool:
    return any(_is_prefix_match(text, name) for name in entry.names)


def _matches_with_typo(text: str, entry: Entry) -> bool:
    query = _normalize(text)
    return len(query) >= 8 and any(OSA.distance(query, _normalize(n)) <= 1 for n in entry.names)


def _matches_loosely(text: str, entry: Entry) -> bool:
    """Match the initials, or approximately match a name or each non-generic word of `text`."""
    query, tokens = _normalize(text), [word for name in entry.names for word in tokenize(name)]
    keywords = [word for word in tokenize(text) if word not in GENERIC_WORDS] or tokenize(text)
    return (
        query == "".join(word[0] for word in tokenize(entry.names[0]))
        or any(_is_similar(query, _normalize(name)) for name in entry.names)
        or all(
            any(token.startswith(word) or _is_similar(word, token) for token in tokens)
            for word in keywords
        )
    )


RULES: list[tuple[Callable[[str, Entry], bool], MatchKind]] = [
    (_matches_with_and, "sure"),
    (_matches_exactly, "sure"),
    (_serves_county, "county"),
    (_matches_words, "sure"),
    (_matches_prefixes, "sure"),
    (_matches_with_typo, "sure"),
    (_matches_loosely, "weak"),
]
