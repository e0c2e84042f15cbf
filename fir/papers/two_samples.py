"""Examples 1, 2 and 2* of the guidelines: tests of two samples. Entropies are in nats."""

import math

import numpy as np
import polars as pl

from fir.core.classes import KMeans, Tails
from fir.core.factor_protocol import compute_bin_ranges
from fir.papers.c1_tests import (
    CLUSTER_COUNTS,
    add_c1_claim,
    add_c1_plot,
    discretize_values,
    run_c1_test,
)
from fir.papers.claims import GUIDELINES_PAPER, Experiment, format_range


def run_example_1() -> Experiment:
    setup = (
        "Two equal samples, N(0, 1) and N(1, 1), in 1+K+1 bins. A band is the 95% range that "
        "noise gives; a point above it passes the paper's test, C1."
    )
    experiment = Experiment(GUIDELINES_PAPER, "Example 1", setup)
    rng, rows = np.random.default_rng(5), []
    for n in (20_000, 2_000):
        sample = np.arange(n) % 2
        y = rng.normal(sample)
        for k in (10, 20, 30, 100, 1000):
            rows.append(run_c1_test(discretize_values(y, Tails(k)), sample, f"{n:,} rows", k))
    tests, bins = pl.DataFrame(rows), compute_bin_ranges(discretize_values(y, Tails(10)), sample)
    exact, coarse = _integrate_information(), tests.filter(pl.col("k") <= 30)["information"]
    finest = rows[-1]
    outside_count = ((bins.entropy < bins.low) | (bins.entropy > bins.high)).sum()
    claim = "The exact mutual information (within 0.0005)"
    experiment.add_claim(claim, "0.1132", f"{exact:.4f}", abs(exact - 0.1132) <= 0.0005)
    claim = "Estimates barely depend on K from 10 to 30 (within 0.025 of the exact value)"
    holds = np.allclose(coarse, exact, rtol=0, atol=0.025)
    experiment.add_claim(claim, "nearly constant", format_range(coarse, ".3f"), holds)
    claim = "Even K = 1000 on 2,000 rows is confirmed, though biased"
    result = f"{finest['information']:.2f}, against {finest['low']:.2f} to {finest['high']:.2f}"
    experiment.add_claim(claim, "above its range", result, finest["confirmed"])
    add_c1_claim(experiment, "Every table confirms the difference", "10 of 10", tests)
    claim = "Per-bin ranges show where the samples differ (in some bins)"
    result = f"in {outside_count} of {len(bins.bins)} bins"
    experiment.add_claim(claim, "locally", result, outside_count > 0)
    add_c1_plot(experiment, "Information as bins get finer", "Inner bins, K", tests)
    line = {"x": bins.bins + 1, "series": "2,000 rows", "y": bins.entropy}
    frame = pl.DataFrame(line | {"low": bins.low, "high": bins.high})
    title = "How evenly the samples mix in each bin, on 2,000 rows"
    experiment.add_plot(title, "Bin of the output", "Entropy of the samples (nats)", frame)
    return experiment


def _integrate_information() -> float:
    y = np.linspace(-10, 11, 20_001)
    density = (np.exp(-(y**2) / 2) + np.exp(-((y - 1) ** 2) / 2)) / (2 * np.sqrt(2 * np.pi))
    return float(-np.trapezoid(density * np.log(density), y) - np.log(2 * math.pi * math.e) / 2)


def _compare_samples(first: np.ndarray, second: np.ndarray, series: str) -> pl.DataFrame:
    points, sample = np.vstack([first, second]), np.repeat([0, 1], len(first))
    clusters = {k: discretize_values(points, KMeans(k)) for k in CLUSTER_COUNTS}
    return pl.DataFrame(run_c1_test(y, sample, series, k) for k, y in clusters.items())


def _build_covariances(dimensions: int) -> list[np.ndarray]:
    return [correlation + (1 - correlation) * np.eye(dimensions) for correlation in (0.5, 0.7)]


def run_example_2() -> Experiment:
    setup = (
        "Two normal samples that differ only in their correlations, 0.5 and 0.7. The output's "
        "classes are k-means clusters of all its dimensions at once."
    )
    experiment, rng = Experiment(GUIDELINES_PAPER, "Example 2", setup), np.random.default_rng(6)
    entropies = [np.log(np.linalg.det(2 * math.pi * math.e * c)) / 2 for c in _build_covariances(4)]
    claim = "The entropies of the two 4D normals (within 0.0005)"
    holds = np.allclose(entropies, [5.0942, 4.4355], rtol=0, atol=0.0005)
    experiment.add_claim(claim, "5.0942, 4.4355", ", ".join(f"{h:.4f}" for h in entropies), holds)
    for n in (2_000, 20_000):
        frames = []
        for m in (2, 3, 4):
            first, second = (
                rng.multivariate_normal(np.zeros(m), covariance, n // 2, method="cholesky")
                for covariance in _build_covariances(m)
            )
            frames.append(_compare_samples(first, second, f"{m} dimensions"))
        claim = f"Clusters pick up the difference in shape on {n:,} rows (in every table)"
        add_c1_claim(experiment, claim, "reliably", pl.concat(frames))
        add_c1_plot(experiment, f"Information on {n:,} rows", "Clusters", pl.concat(frames))
    return experiment


def run_example_2_star() -> Experiment:
    rng, n, frames = np.random.default_rng(7), 10_000, []
    setup = (
        f"A mixture of two normals against one normal with the same mean and covariance. We "
        f"assume unit covariance in each part and {2 * n:,} rows."
    )
    experiment = Experiment(GUIDELINES_PAPER, "Example 2*", setup)
    for name, centers in (("Close", [[0.5, 0.5], [-0.5, 0.5]]), ("Apart", [[-1, -1], [1, 1]])):
        means = np.array(centers, float)
        mixture = rng.normal(means[rng.integers(0, 2, n)])
        covariance = np.eye(2) + np.cov(means.T, bias=True)
        normal = rng.multivariate_normal(means.mean(axis=0), covariance, n, method="cholesky")
        frames.append(_compare_samples(mixture, normal, name))
    claim = "A mixture of close normals is not told from one normal"
    add_c1_claim(experiment, claim, "0 of 4", frames[0], max_confirmed=0)
    add_c1_claim(experiment, "A mixture of normals that lie apart is", "4 of 4", frames[1])
    add_c1_plot(experiment, "Information for each mixture", "Clusters", pl.concat(frames))
    return experiment
