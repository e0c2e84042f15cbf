"""Theorems 1 and 2 of Shukla and Nutaro, against simulation."""

from itertools import product

import numpy as np
import polars as pl

from fir.core import criteria, theory
from fir.core.mask_entropy import HeldOut, score_masks
from fir.papers.claims import LIMITS_PAPER, Experiment, format_range, unpivot_series

CLASS_COUNT = 3
CEILING = float(np.log2(CLASS_COUNT))
RHOS = (0.1, 0.25, 0.5, 0.75, 1.0, 1.5, 2.0, 3.0, 5.0, 10.0)
SMALL_N, LARGE_N, RUN_COUNT = 2_000, 50_000, 20
MEANS = np.linspace(0.1, 0.9, 5)  # of the output, for each sum of the two true inputs


def _simulate_regime(rho: float, n: int, rng: np.random.Generator) -> tuple[float, bool, float]:
    """The true mask's entropy, whether BIC selects it, and the best held-out MSE over sigma^2."""
    sigma, x = rho / CLASS_COUNT, rng.integers(0, 3, (n, 5), np.uint8)
    total = x[:, 0] + x[:, 1]
    probabilities = np.array([theory.bin_probabilities(mean, sigma, CLASS_COUNT) for mean in MEANS])
    y = (rng.random((n, 1)) > probabilities.cumsum(axis=1)[total, :-1]).sum(axis=1)
    scores = score_masks(x, y, held_out=HeldOut(rng.normal(MEANS[total], sigma), np.arange(n) % 2))
    true, bic = scores.masks.index((0, 1)), criteria.compute_bic(scores, n, CLASS_COUNT)
    is_recovered = criteria.find_minimum(bic) == true
    return scores.entropy[true], is_recovered, np.asarray(scores.mse).min() / sigma**2


def run_theorem_1() -> Experiment:
    setup = (
        f"Two of five ternary inputs set the output's mean, and eq. 13 gives its three classes. "
        f"rho is the noise's spread in class widths. Plug-in entropy always takes every input, so "
        f"recovery is judged by BIC, over {RUN_COUNT} runs a point."
    )
    experiment = Experiment(LIMITS_PAPER, "Theorem 1", setup)
    rng, rows = np.random.default_rng(1), {}
    for rho in RHOS:  # "small" and "large" are the recovery rates on SMALL_N and LARGE_N rows
        (_, small, _), (entropy, large, mse) = (
            np.mean([_simulate_regime(rho, n, rng) for _ in range(RUN_COUNT)], axis=0)
            for n in (SMALL_N, LARGE_N)
        )
        rows[rho] = {"rho": rho, "entropy": entropy, "small": small, "large": large, "mse": mse}
    table = pl.DataFrame(list(rows.values())).with_columns(ceiling=CEILING)
    resolved, ceiling = table.filter(pl.col("rho") < 1), f"{CEILING:.3f} bits"
    experiment.add_claim(
        "(i) Below rho = 1 entropy stays under its ceiling, and the true mask is found",
        f"under {ceiling}",
        f"{format_range(resolved['entropy'], '.2f')} bits; "
        f"found in {format_range(resolved['large'], '.0%')} of runs",
        ((resolved["entropy"] < CEILING) & (resolved["large"] >= 0.95)).all(),
    )
    claim = "(ii) As rho grows, entropy reaches its ceiling (within 0.01 bits at rho = 10)"
    entropy = rows[10]["entropy"]
    experiment.add_claim(claim, ceiling, f"{entropy:.3f} bits", CEILING - entropy <= 0.01)
    experiment.add_claim(
        "(ii) Above rho = 1 no number of rows finds the true mask (in under half of runs)",
        "for any N",
        f"at rho = 2, BIC finds it in {rows[2]['small']:.0%} of runs on {SMALL_N:,} rows and "
        f"{rows[2]['large']:.0%} on {LARGE_N:,}",
        rows[2]["large"] < 0.5,
    )
    claim = "(iii) At rho = 1 entropy is near its ceiling (within 15%)"
    entropy = rows[1]["entropy"]
    experiment.add_claim(
        claim, f"about {ceiling}", f"{entropy:.3f} bits", entropy >= 0.85 * CEILING
    )
    claim = "(iv) At every rho the best MSE nears the noise's variance (within 2%)"
    experiment.add_ratio_claim(claim, table["mse"], ".3f", 0.02)
    lines = unpivot_series(table, "rho", entropy="True mask", ceiling="Ceiling, log2 q")
    title = "Entropy as noise outgrows the classes"
    experiment.add_plot(title, "rho", "Entropy left (bits)", lines, log_x=True)
    lines = unpivot_series(table, "rho", large=f"{LARGE_N:,} rows", small=f"{SMALL_N:,} rows")
    experiment.add_plot("Exact recovery by BIC", "rho", "Share of runs", lines, log_x=True)
    return experiment


def _simulate_excess_risk(train: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The held-out MSE of the first 2, 3, ... inputs, minus that of the first, the true mask."""
    x = np.vstack([train, rng.integers(0, 3, (2 * len(train), train.shape[1]))])
    held_out = HeldOut(rng.normal(x[:, 0]), np.arange(len(x)) >= len(train))
    scores = score_masks(x, x[:, 0], held_out=held_out)
    mse = np.asarray(scores.mse)[np.unique(scores.size, return_index=True)[1]]
    return mse[1:] - mse[0]


def run_theorem_2() -> Experiment:
    rng, runs = np.random.default_rng(2), range(100)
    x = np.array(list(product(range(3), repeat=7)))
    n, cells = len(x), 3 ** np.arange(2, 8)
    setup = (
        f"One of seven ternary inputs sets the mean of an output with noise of variance 1. Masks "
        f"add the other six in turn, and train on {n:,} rows; each point is the mean of "
        f"{len(runs)} runs."
    )
    experiment = Experiment(LIMITS_PAPER, "Theorem 2", setup)
    balanced = np.mean([_simulate_excess_risk(x, rng) for _ in runs], axis=0)
    random = np.mean(
        [_simulate_excess_risk(rng.integers(0, 3, x.shape), rng) for _ in runs], axis=0
    )
    predicted = np.array([theory.excess_risk(1.0, n, float(k), 3) for k in cells])
    claim = "With equally full cells, excess risk is sigma^2 (K - K*) / N (within 15%)"
    experiment.add_ratio_claim(claim, balanced / predicted, ".2f", 0.15)
    worst = int(np.argmax(random / predicted))
    experiment.add_claim(
        "Remark 1: with unequal cells and lambda of 1 or more, that is an upper bound (within 15%)",
        "a ratio of 1 at most",
        f"up to {random[worst] / predicted[worst]:.2f}, at lambda = {n / cells[worst]:.0f}",
        (random <= 1.15 * predicted).all(),
    )
    table = pl.DataFrame({"k": cells, "balanced": balanced, "random": random, "theory": predicted})
    names = {"balanced": "Equally full cells", "random": "Cells filled at random"}
    lines = unpivot_series(table, "k", **names, theory="Theorem 2")
    axes = "Cells in the mask", "Extra held-out MSE"
    experiment.add_plot("The price of needless inputs", *axes, lines, log_x=True, log_y=True)
    return experiment
