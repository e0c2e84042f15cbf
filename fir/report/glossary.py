"""Find the glossary terms in a page, to define them in its footer.

The files of terms/ have lines of `term = "meaning"`. An uppercase term is case-sensitive.
"""

import re
import tomllib
from functools import cache, lru_cache
from importlib.resources import files

import polars as pl

MARKUP_PATTERN = r"(?s)<script.*?</script>|<style.*?</style>|<[^>]*>"


@cache
def _load_glossary() -> dict[str, str]:
    sources = sorted((files("fir.report") / "terms").iterdir(), key=lambda file: file.name)
    return {
        term: meaning
        for source in sources
        for term, meaning in tomllib.loads(source.read_text(encoding="utf-8")).items()
    }


@lru_cache(maxsize=4)  # every state's page passes the same text
def find_undefined_terms(html: str) -> dict[str, str]:
    """Return the meaning of each term that `html` uses without a <dfn> element."""
    undefined = _find_terms(html) - _find_terms(" ".join(re.findall("<dfn>(.*?)</dfn>", html)))
    entries = _load_glossary().items()
    return {term: meaning for term, meaning in entries if _normalize_term(term) in undefined}


def _find_terms(html: str) -> set[str]:
    # Polars' regular expressions take a millisecond for a page, where Python's take fifty.
    text = pl.Series([html]).str.replace_all(MARKUP_PATTERN, " ")
    return set(map(_normalize_term, text.str.extract_all(_build_pattern())[0].unique()))


def _normalize_term(term: str) -> str:
    """Normalize case, hyphens and the plural: 'Smart meters' equals 'smart-meter'."""
    return " ".join(term.lower().replace("-", " ").split()).removesuffix("s")


@cache
def _build_pattern() -> str:
    def build_term_pattern(term: str) -> str:
        words = r"[\s-]+".join(map(pl.escape_regex, _normalize_term(term).split()))
        return pl.escape_regex(term) if term.isupper() else f"(?i-u:{words}s?)"

    longest_first = sorted(_load_glossary(), key=len, reverse=True)
    return rf"(?-u:\b)(?:{'|'.join(map(build_term_pattern, longest_first))})(?-u:\b)"
