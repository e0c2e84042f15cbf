"""Section IV of Shukla and Nutaro: which criterion identifies the single lag of a Markov chain."""

import numpy as np
import polars as pl
from numpy.lib.stride_tricks import sliding_window_view

from fir.core import criteria, theory
from fir.core.mask_entropy import HeldOut, score_masks
from fir.papers.claims import LIMITS_PAPER, Experiment, format_range, unpivot_series

NOISE_LEVELS = (0.01, 0.05, 0.10, 0.15, 0.20, 0.25, 0.30, 0.35, 0.40)
STEPS, TRAINING_ROWS, LAGS = 3000, 2095, 5
RUN_COUNT = 500  # the paper has 100; more runs make the sampling error negligible
TRUE_MASK = 0  # the index of the mask of lag 1
CRITERIA = {
    "bic": "BIC",
    "paper": "Entropy, the paper's correction",
    "mse": "Held-out MSE",
    "plug_in": "Plug-in entropy",
}


def _simulate_run(noise: float, rng: np.random.Generator) -> dict[str, float]:
    chain = np.cumsum(rng.random(STEPS) >= noise) % 2  # eq. 20
    window = sliding_window_view(chain, LAGS + 1)
    x, y = window[:, -2::-1], window[:, -1]
    scores = score_masks(x[:TRAINING_ROWS], y[:TRAINING_ROWS])
    all_rows = score_masks(x, y, held_out=HeldOut(y, np.arange(len(y)) >= TRAINING_ROWS))
    mse = np.asarray(all_rows.mse)
    best = {
        "bic": criteria.find_minimum(criteria.compute_bic(scores, TRAINING_ROWS, 2)),
        "paper": criteria.find_minimum(criteria.compute_miller_madow_paper(scores, TRAINING_ROWS)),
        "mse": criteria.find_minimum(mse),
        "plug_in": criteria.find_minimum(scores.entropy),
    }
    best_on_all_rows = criteria.find_minimum(criteria.compute_miller_madow_paper(all_rows, len(y)))
    return {
        "noise": noise,
        **{f"exact_{name}": index == TRUE_MASK for name, index in best.items()},
        **{f"size_{name}": scores.size[index] for name, index in best.items()},
        **{f"mse_{name}": mse[index] for name, index in best.items()},
        **{f"excess_{name}": mse[index] - mse[TRUE_MASK] for name, index in best.items()},
        "exact_all_rows": best_on_all_rows == TRUE_MASK,
        "has_lag_1": 0 in scores.masks[best["paper"]],
    }


def run_markov_chain() -> Experiment:
    rng = np.random.default_rng(0)
    runs = pl.DataFrame([_simulate_run(p, rng) for p in NOISE_LEVELS for _ in range(RUN_COUNT)])
    floors = [noise * (1 - noise) for noise in NOISE_LEVELS]
    risks = [theory.excess_risk(floor, TRAINING_ROWS, 2**LAGS, 2) for floor in floors]
    means = runs.group_by("noise", maintain_order=True).mean()
    means = means.with_columns(floor=pl.Series(floors), theorem_2=pl.Series(risks))
    setup = (
        f"A two-state chain flips at each step, except with a probability called the noise. Its "
        f"true mask is lag 1. Each of {RUN_COUNT} runs at each noise level scores the 31 masks of "
        f"five lags on {TRAINING_ROWS:,} rows, and holds out the rest of {STEPS:,} steps."
    )
    addition = (
        f"BIC, which the paper does not try, recovers the mask exactly in "
        f"{format_range(means['exact_bic'], '.1%')} of runs, according to the noise."
    )
    experiment = Experiment(LIMITS_PAPER, "Markov chain", setup, additions=[addition])
    _add_risk_claims(experiment, means)
    _add_recovery_claims(experiment, means)
    _add_plots(experiment, means)
    return experiment


def _add_risk_claims(experiment: Experiment, means: pl.DataFrame) -> None:
    gap, noise = (means["mse_mse"] / means["floor"] - 1).to_numpy(), np.array(NOISE_LEVELS)
    test_rows = STEPS - LAGS - TRAINING_ROWS
    standard_error = (1 - 2 * noise) / np.sqrt(noise * (1 - noise) * test_rows * RUN_COUNT)
    claim = "The MSE mask's error is within 2% of the noise floor (allowing two standard errors)"
    holds = (np.abs(gap) <= 0.02 + 2 * standard_error).all()
    experiment.add_claim(claim, "1% to 2%", format_range(gap, "+.1%"), holds)
    corrected, plug_in = means["excess_paper", "excess_plug_in"].to_numpy()[[0, -1]].T
    ratios = np.array([corrected, plug_in]) / [0.0004, 0.012]
    experiment.add_claim(
        "The entropy mask's excess risk, from least to most noise (within a factor of 2)",
        "0.0004 to 0.012",
        f"{format_range(corrected, '.5f')} corrected; {format_range(plug_in, '.5f')} plug-in; "
        f"Theorem 2 gives {format_range(means['theorem_2'], '.5f')}",
        ((ratios >= 0.5) & (ratios <= 2)).all(axis=1).any(),
    )
    n = theory.rows_needed(3**LAGS, -0.1 * np.log2(0.1) - 0.9 * np.log2(0.9))
    claim = "Theorem 3's rows at noise 0.10 (within 5%)"
    result = f"{n:,.0f}; {n / 4:,.0f} without the theorem's factor 4"
    experiment.add_claim(claim, "2,990", result, abs(n / 2990 - 1) <= 0.05)


def _add_recovery_claims(experiment: Experiment, means: pl.DataFrame) -> None:
    claim, shares = "The entropy mask always holds lag 1", means["has_lag_1"]
    experiment.add_claim(claim, "100%", format_range(shares, ".0%"), (shares == 1).all())
    # The paper gives two sample sizes.
    for n, column in ((TRAINING_ROWS, "exact_paper"), (STEPS - LAGS, "exact_all_rows")):
        claim = f"On {n:,} rows, corrected entropy recovers the mask exactly at noise 0.01"
        rate = means[column][0]
        holds = abs(rate - 0.12) <= 0.07
        experiment.add_claim(f"{claim} (within 7 points)", "12%", f"{rate:.0%}", holds)
    for name, column in (("Plug-in", "size_plug_in"), ("Corrected", "size_paper")):
        claim = f"{name} entropy takes all five lags from noise 0.05 up (4.5 or more on average)"
        sizes = means[column][1:]
        experiment.add_claim(claim, "5", format_range(sizes, ".1f"), (sizes >= 4.5).all())
    claim = "MSE's exact recovery falls as noise grows (within 10 points at both ends)"
    rates = means["exact_mse"].to_numpy()[[0, -1]]
    result = f"{rates[0]:.0%} at the least noise, {rates[1]:.0%} at the most"
    experiment.add_claim(
        claim, "93% down to 11%", result, np.allclose(rates, [0.93, 0.11], atol=0.1)
    )


def _add_plots(experiment: Experiment, means: pl.DataFrame) -> None:
    def name_series(prefix: str, *keys: str) -> dict[str, str]:
        return {f"{prefix}_{key}": CRITERIA[key] for key in keys or CRITERIA}

    errors = name_series("mse", "bic", "paper", "mse") | {"floor": "Noise floor"}
    excess = name_series("excess", "bic", "paper") | {"theorem_2": "Theorem 2, 32 cells"}
    excess |= name_series("excess", "plug_in")
    for title, y_title, names in (
        ("(a) Error of each selected mask", "Held-out MSE", errors),
        ("(b) Excess risk over the true mask", "Extra held-out MSE", excess),
        ("(c) Exact recovery of the true mask", "Share of runs", name_series("exact")),
        ("(d) Size of the selected mask", "Mean number of lags", name_series("size")),
    ):
        experiment.add_plot(title, "Noise", y_title, unpivot_series(means, "noise", **names))
