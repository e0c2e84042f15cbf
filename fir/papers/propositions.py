"""Example 1 and Propositions 1 and 2 of Shukla and Nutaro."""

from collections import Counter

import numpy as np
import polars as pl

from fir.core import criteria
from fir.core.classes import Edges
from fir.core.mask_entropy import HeldOut, score_masks
from fir.papers.claims import LIMITS_PAPER, Experiment, format_range, unpivot_series

UPPER, LOWER = "11010010000010001010", "10110001111110000110"
_PRINTED_RULES = "0,0 → 0; 0,1 → 1; 1,0 → 1; 1,1 → 1"
_TOLERANCE = 1e-9


def _count_rules(*inputs: str, wrap: bool = False) -> dict[str, int]:
    pairs = zip(zip(*inputs, strict=True), LOWER[1:] + LOWER[0] * wrap, strict=False)
    return dict(sorted(Counter(f"{','.join(cell)} → {y}" for cell, y in pairs).items()))


def run_example_1() -> Experiment:
    setup = "Two binary series of 20 steps. A mask predicts the lower one's next value."
    experiment = Experiment(LIMITS_PAPER, "Example 1", setup)
    tables = _count_rules(UPPER), _count_rules(UPPER, LOWER), _count_rules(UPPER, wrap=True)
    first, second, wrapped = (", ".join(map(str, table.values())) for table in tables)
    upper, lower = (np.array(list(row), int) for row in (UPPER, LOWER))
    entropy = score_masks(np.column_stack([upper, lower])[:-1], lower[1:]).entropy
    result, rules = f"{first}; {wrapped} only if the series wraps round", "; ".join(tables[1])
    experiment.add_claim("Mask 1's counts", "5, 8, 4, 3", result, first == "5, 8, 4, 3")
    experiment.add_claim("Mask 2's rules", _PRINTED_RULES, rules, rules == _PRINTED_RULES)
    experiment.add_claim("Mask 2's counts", "5, 7, 3, 4", second, second == "5, 7, 3, 4")
    result, holds = f"{entropy[2]:.2f} bits left, against {entropy[0]:.2f}", entropy[2] < entropy[0]
    experiment.add_claim("Mask 2 is the more informative", "near-certain outputs", result, holds)
    for title, table in (("Mask 1: the upper row", tables[0]), ("Mask 2: both rows", tables[1])):
        bars = pl.DataFrame({"x": list(table), "series": "Count", "y": list(table.values())})
        experiment.add_plot(title, "Inputs → next lower value", "Count", bars)
    return experiment


def run_proposition_1() -> Experiment:
    setup = (
        "The output is A + B modulo 3, with no noise. C is irrelevant, and D is A under other "
        "labels."
    )
    experiment = Experiment(LIMITS_PAPER, "Proposition 1", setup)
    x = np.random.default_rng(3).integers(0, 3, (4000, 3))
    y = (x[:, 0] + x[:, 1]) % 3
    x = np.column_stack([x, (x[:, 0] + 1) % 3])
    scores = score_masks(x, y, held_out=HeldOut(y, np.arange(len(y)) % 2))
    names = ["".join("ABCD"[column] for column in mask) for mask in scores.masks]
    true_entropy, mse = scores.entropy[names.index("AB")], np.asarray(scores.mse)
    zero_entropy, zero_mse = scores.entropy <= _TOLERANCE, mse <= _TOLERANCE
    claim = "Without noise, the true mask leaves no entropy"
    experiment.add_claim(claim, "0 bits", f"{true_entropy:.3f} bits", true_entropy <= _TOLERANCE)
    claim = "The true mask is the only one that leaves none"
    best = names[criteria.find_minimum(scores.entropy)]
    result = f"{zero_entropy.sum()} masks; the first of the smallest is {best}"
    experiment.add_claim(claim, "1 mask", result, zero_entropy.sum() == 1)
    claim = "Other masks too predict without error"
    overlap = "the same ones" if (zero_entropy == zero_mse).all() else "not the same ones"
    result = f"{zero_mse.sum()} masks, {overlap}"
    experiment.add_claim(claim, "more than 1", result, zero_mse.sum() > 1)
    table = pl.DataFrame({"mask": names, "entropy": scores.entropy, "mse": mse})
    bars = unpivot_series(table, "mask", entropy="Entropy left (bits)", mse="Held-out MSE")
    experiment.add_plot("Both scores of every mask", "Mask", "Score", bars)
    return experiment


def run_proposition_2() -> Experiment:
    rng, n, sigma, rows = np.random.default_rng(4), 400_000, 0.1, []
    setup = (
        f"The true input is a proxy with five values, plus or minus a fixed error. The output is "
        f"the true input plus noise, at rho = {3 * sigma:.1f}, on {n:,} rows."
    )
    experiment = Experiment(LIMITS_PAPER, "Proposition 2", setup)
    for spread in (0.01, 0.02, 0.04, 0.08, 0.12):
        proxy, sign = rng.integers(0, 5, n), rng.integers(0, 2, n)
        y = rng.normal(0.2 + 0.15 * proxy + spread * (2 * sign - 1), sigma)
        classes = Edges([1 / 3, 2 / 3]).fit(y).encode(y)
        x = np.column_stack([2 * proxy + sign, proxy])
        scores = score_masks(x, classes, 1, held_out=HeldOut(y, np.arange(n) % 2))
        entropy, mse = scores.entropy, np.asarray(scores.mse)
        rows.append(
            {"spread": spread, "bits": entropy[1] - entropy[0], "mse": mse[1] - mse[0]}
            | {"entropy_share": entropy[1] / entropy[0] - 1, "mse_share": mse[1] / mse[0] - 1}
        )
    gaps = pl.DataFrame(rows)
    claim = "Entropy prefers the true input to a proxy"
    result = f"{format_range(gaps['bits'], '.4f')} bits"
    experiment.add_claim(claim, "a gap above 0", result, (gaps["bits"] > 0).all())
    claim = "The proxy's extra MSE is the variance of its error (within 10%)"
    experiment.add_ratio_claim(claim, gaps["mse"] / gaps["spread"] ** 2, ".2f", 0.1)
    claim = "As the proxy improves, MSE stops telling them apart sooner than entropy does"
    entropy_gap, mse_gap = rows[0]["entropy_share"], rows[0]["mse_share"]
    result = f"for the closest proxy, entropy is {entropy_gap:.2%} worse and MSE {mse_gap:.2%}"
    experiment.add_claim(claim, "entropy's advantage", result, entropy_gap > mse_gap)
    lines = unpivot_series(gaps, "spread", entropy_share="Entropy", mse_share="Held-out MSE")
    axes = "Spread of the proxy's error", "Relative to the true input"
    experiment.add_plot("How much worse the proxy scores", *axes, lines, log_x=True, log_y=True)
    return experiment
