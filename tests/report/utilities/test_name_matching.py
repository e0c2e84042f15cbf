"""Matching a query to a utility, in Python and in the browser."""

import random

import pytest

from fir.errors import FirError
from fir.report.utilities.lookup import open_directory
from fir.store import publish
from fir.warehouse.models import build_models

# Unambiguous queries, and their expected keys.
UNAMBIGUOUS = {
    **dict.fromkeys(["ComEd", "Com Ed", "com-ed", "Comonwealth Edison", "4110"], "4110-IL"),
    **dict.fromkeys(["PG&E", "pg and e", "Pacific Gas and Electric", "PACIFIC GAS"], "14328-CA"),
    **dict.fromkeys(["Pacific Power Oregon", "pacific power, OR", "014354-or"], "14354-OR"),
    "Pacific Power": "14354-CA 14354-OR 14354-WA",
    "Pepco": "15270-DC 15270-MD",
    "We Energies WI": "20847-WI",
    "Eversource Connecticut": "4176-CT",
    "Xcel CO": "15466-CO",
    "National Grid NY": "13573-NY",
    "Con Ed": "4226-NY",
    "Detroit Edison": "5109-MI",
    "Westar Energy Inc": "22500-KS",
    "Mon Power": "12796-WV",
    "Appalachian Power West Virginia": "733-WV",
    "Jackson E.M.C. (GA)": "9601-GA",
    "Pedernales Electric Co-op": "14626-TX",
}
# Ambiguous queries, and a subset of their expected candidates.
AMBIGUOUS = {
    "Eversource": "54913-MA 4176-CT 15472-NH",
    "Xcel": "13781-MN 15466-CO 17718-TX",
    "National Grid": "13573-NY 11804-MA",
    "PGE": "14328-CA 15248-OR",
    "Public Service Co": "15466-CO 15474-OK",
    "California Edison": "17609-CA",
    "Pepko": "15270-MD",
    "Monongahela Electric": "12796-WV",
    "Wayne County MI": "5109-MI",
    "Richmond City": "19876-VA",
    "Florida Power": "6452-FL 6455-FL",
    "Orleans Parish": "13478-LA",
}


def find_keys(home, query, state=None):
    with open_directory(home) as directory:
        return directory.find(query, state)


@pytest.mark.parametrize(
    "query",
    ["5", "005", "5-mi", "TWIN rivers coop inc.", "twin riv cooperative", "twinn rivers co-op"],
)
def test_spelling_variants_match(query, small_home):
    assert find_keys(small_home, query) == ["5-MI"]


def test_a_weak_or_ambiguous_name_lists_its_candidates(small_home):
    with pytest.raises(FirError, match=r"(?s)several.*4-(MI|OH).*"):
        find_keys(small_home, "twin rivers")
    with pytest.raises(FirError, match=r"If you mean this one.*\n +5-MI"):
        find_keys(small_home, "rivers coop")


@pytest.mark.parametrize("query", ["no such", "", ".*", "999", "the", "\N{SUPERSCRIPT TWO}" * 9])
def test_unknown_name_raises(query, small_home):
    with pytest.raises(FirError, match="No utility matches"):
        find_keys(small_home, query)


def test_user_aliases_match_after_a_rebuild(run_fir, small_home, copy_home):
    home = copy_home(small_home)
    run_fir(home, "utility", "5", "--add-name", "O'Hara Lights")
    with publish(home) as db:
        db.execute("insert into utility_names (utility_id, state, name) values (4, 'oh', 'Zenith')")
        build_models(db)
    assert (find_keys(home, "ohara lights"), find_keys(home, "zenith")) == (["5-MI"], ["4-OH"])


@pytest.mark.parametrize("query", UNAMBIGUOUS)
def test_brand_name_matches_its_utility(query, real_directory):
    assert sorted(real_directory.find(query)) == UNAMBIGUOUS[query].split()


@pytest.mark.parametrize("query", AMBIGUOUS)
def test_ambiguous_name_returns_candidates(query, real_directory):
    kind, entries = real_directory.match(query)
    assert kind != "sure"
    assert set(AMBIGUOUS[query].split()) <= {entry.key for entry in entries}


def test_aliases_cover_the_200_largest_and_have_no_orphans(real_directory):
    aliases, db = real_directory.other_names, real_directory.db
    largest = db.sql(
        "select utility_id from utility_years where year = 2024 "
        "group by all order by sum(customers) desc limit 200"
    ).pl()
    assert set(largest["utility_id"]) <= {int(key.partition("-")[0]) for key in aliases["key"]}
    assert not db.sql(
        "from utility_names as known anti join filers on known.utility_id = filers.utility_id "
        "and coalesce(known.state, filers.state) = filers.state"
    ).fetchall()
    assert set(aliases["source"]) == {"model-labelled"}


def test_javascript_and_python_matches_agree(page, visit, real_directory, real_list_site):
    rng, queries = (
        random.Random(0),
        [*UNAMBIGUOUS, *AMBIGUOUS, "", "co", "Doña Ana County", "a b", "(", "0"],
    )
    for entry in rng.sample(real_directory.entries, 20):
        name = rng.choice(entry.names)
        index = rng.randrange(len(name))
        queries += [
            name[: index + 1],
            name[:index] + name[index + 1 :],
            f"{name[index:]} {entry.state}",
        ]
    visit(real_list_site, "utilities.html")
    browser_results = page.evaluate(
        """async (queries) => {
            const entries = await entriesLoaded;
            const matches = queries.map((query) => matchQuery(entries, query));
            return matches.map(({ kind, matches }) => [kind, matches.map(({ key }) => key)]);
        }""",
        queries,
    )
    for query, answer in zip(queries, browser_results, strict=True):
        kind, entries = real_directory.match(query)
        assert answer == [kind, [entry.key for entry in entries]], query
