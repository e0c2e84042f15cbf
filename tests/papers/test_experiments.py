import html
import re

import pytest

from fir.papers.claims import build_claims_table
from fir.papers.experiments import EXPERIMENTS
from fir.report.reproduction_page import write_reproduction

pytestmark = pytest.mark.slow

# Refuted analytically, or far beyond sampling error. docs/papers.md gives the reasons.
REFUTED = [
    "Mask 1's counts",
    "Mask 2's rules",
    "(ii) Above rho = 1",
    "Remark 1",
    "The true mask is the only one",
    "As the proxy improves",
    "The entropy mask's excess risk",
    "Theorem 3's rows",
    "On 2,095 rows, corrected entropy",
    "Corrected entropy takes all five",
    "MSE's exact recovery",
    "The exact mutual information",
    "On 2,000 rows, independent",
]
SEED_DEPENDENT = "Clusters pick up the difference in shape on 2,000 rows"


@pytest.fixture(scope="module")
def experiments():
    return [run() for run in EXPERIMENTS.values()]


def get_reproduced_value(experiments, prefix):
    (claim,) = (c for e in experiments for c in e.claims if c.claim.startswith(prefix))
    return claim.ours


def test_the_claims_that_fail_are_the_documented_ones(experiments):
    claims = build_claims_table(experiments).filter(holds=False)["claim"]
    failed = [claim for claim in claims if not claim.startswith(SEED_DEPENDENT)]
    assert [claim[: len(prefix)] for claim, prefix in zip(failed, REFUTED, strict=True)] == REFUTED


def test_bic_recovers_the_chain_in_98_percent_of_runs_at_every_noise_level(experiments):
    (addition,) = (text for e in experiments for text in e.additions)
    assert float(re.search(r"([\d.]+)%", addition)[1]) >= 98


def test_additions_are_not_counted_as_claims(experiments):
    claims = build_claims_table(experiments)
    assert not any("BIC" in claim for claim in claims["claim"])
    assert "not tried" not in claims["printed"]


def test_plotted_successive_drops_match_the_claims(experiments):
    (plot,) = experiments[-1].figures
    plotted = dict(plot.frame.select("x", "y").rows())
    for factor in ("X1", "X2 X3"):
        assert f"{plotted[factor]:.4f}" == get_reproduced_value(
            experiments, f"The successive drop of {factor} ("
        )


def test_values_match_independent_references(experiments):
    assert get_reproduced_value(experiments, "Mask 1's counts").startswith("5, 7, 4, 3;")
    assert get_reproduced_value(experiments, "The exact mutual information") == "0.1114"
    assert get_reproduced_value(experiments, "The major factors") == "X1; X2 X3"


def test_the_page_contains_every_claim_and_figure(experiments, tmp_path):
    page = write_reproduction(experiments, tmp_path / "papers.html").read_text(encoding="utf-8")
    assert len(re.findall("<figure>", page)) == sum(len(e.figures) for e in experiments)
    text = html.unescape(page[: page.index("</main>")])
    assert all(claim.claim in text for e in experiments for claim in e.claims)
