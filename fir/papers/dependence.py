"""Examples 3 and 4 of the guidelines: dependence, and major factors. Entropies are in nats."""

from itertools import product

import numpy as np
import polars as pl

from fir.core.classes import KMeans, Tails
from fir.core.contingency import compute_conditional_entropy
from fir.core.factor_protocol import NATS_PER_BIT, compute_successive_drop
from fir.panel.design import Design, prepare
from fir.panel.major_factors import major_factors
from fir.papers.c1_tests import (
    CLUSTER_COUNTS,
    add_c1_claim,
    add_c1_plot,
    discretize_values,
    run_c1_test,
)
from fir.papers.claims import GUIDELINES_PAPER, Experiment, unpivot_series

PRINTED_ENTROPIES = {"X4": 2.4557, "X2 X4": 2.3780, "X2 X3 X4": 1.2263, "X1 X2 X3": 0.8362}
PRINTED_DROPS = {"X1": 0.2322, "X2 X3": 0.7781, "X1 X2 X3": 0.8431}


def _test_dependence(name: str, x: np.ndarray, y: np.ndarray) -> pl.DataFrame:
    """The C1 test for each of the 16 pairs of cluster counts."""
    xs, ys = (
        {k: discretize_values(values, KMeans(k)) for k in CLUSTER_COUNTS} for values in (x, y)
    )
    pairs = product(CLUSTER_COUNTS, repeat=2)
    return pl.DataFrame(run_c1_test(ys[k], xs[j], name, k, is_square=k == j) for k, j in pairs)


def run_example_3() -> Experiment:
    setup = (
        "Two variables, each in 12, 22, 32 or 102 k-means classes. We take the sines as one arch "
        "and one whole wave over a uniform input, each with no correlation, plus noise of SD 0.1."
    )
    experiment = Experiment(GUIDELINES_PAPER, "Example 3", setup)
    rng, n = np.random.default_rng(8), 20_000
    (a, b), x, noise = rng.normal(size=(2, n)), rng.random(n), rng.normal(0, 0.1, n)
    small = _test_dependence("2,000 rows", *rng.normal(size=(2, 2_000)))
    large = _test_dependence("20,000 rows", a, b)
    dependent = [
        _test_dependence("Correlation 0.5", a, 0.5 * a + np.sqrt(0.75) * b),
        _test_dependence("Half sine", x, np.sin(np.pi * x) + noise),
        _test_dependence("Full sine", x, np.cos(2 * np.pi * x) + noise),
    ]
    claim = "On 2,000 rows, independent variables are falsely confirmed"
    add_c1_claim(experiment, claim, "16 of 16", small)
    claim = "On 20,000 rows they are not (in 2 tables at most)"
    add_c1_claim(experiment, claim, "1 of 16", large, max_confirmed=2)
    for tests in dependent:
        claim = f"{tests['series'][0]} is confirmed in every table"
        add_c1_claim(experiment, claim, "16 of 16", tests)
    for kind, frames in (("Independent", [small, large]), ("Dependent", dependent)):
        tests = pl.concat(frames).filter("is_square")
        add_c1_plot(experiment, f"{kind} variables", "Clusters of each variable", tests, log_y=True)
    return experiment


def build_example_4_design(seed: int = 9) -> Design:
    rng = np.random.default_rng(seed)
    x = rng.random((4, 10_000))
    y = x[0] + np.sin(2 * np.pi * (x[1] + x[2])) + rng.normal(0, 0.1, x.shape[1])
    inputs = {f"X{i + 1}": column for i, column in enumerate(x)}
    return prepare({"Y": y} | inputs, "Y", classes=Tails(10))


def run_example_4() -> Experiment:
    setup = (
        "Y = X1 + sin(2π(X2 + X3)) + N(0, 1)/10, with four uniform inputs, 10,000 rows and "
        "1+10+1 bins. The formula is our reconstruction from the values in the paper's text. "
        "A successive drop is the least that one member adds to the others. Major factors are "
        "judged net of what noise would add."
    )
    experiment, design = Experiment(GUIDELINES_PAPER, "Example 4", setup), build_example_4_design()

    def get_inputs(names: str) -> np.ndarray:
        return design.inputs[:, design.get_columns(names.split())]

    def compare_value(name: str, printed: float, value: float) -> None:
        holds = abs(value - printed) <= 0.03
        experiment.add_claim(f"{name} (within 0.03)", f"{printed:.4f}", f"{value:.4f}", holds)

    for names, printed in PRINTED_ENTROPIES.items():
        entropy = compute_conditional_entropy(design.output, get_inputs(names)) * NATS_PER_BIT
        compare_value(f"H(Y | {names})", printed, entropy)
    for names, printed in PRINTED_DROPS.items():
        drop = compute_successive_drop(design.output, get_inputs(names))
        compare_value(f"The successive drop of {names}", printed, drop)
    name = pl.col("factor").list.join(" ").str.replace_all("@0", "")
    table = major_factors(design).table.with_columns(name=name).sort("order", "name")
    major = "; ".join(table.filter("major")["name"]) or "none"
    experiment.add_claim("The major factors", "X1; X2 X3", major, major == "X1; X2 X3")
    drops = [compute_successive_drop(design.output, get_inputs(names)) for names in table["name"]]
    bars = unpivot_series(table.with_columns(drop=pl.Series(drops)), "name", drop="Successive drop")
    title = "The successive drop of each input and pair"
    experiment.add_plot(title, "Factor", "Fall in entropy (nats)", bars)
    return experiment
