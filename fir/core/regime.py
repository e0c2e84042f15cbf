"""A dataset's regime (Table I of Shukla and Nutaro), which says how reliable entropy is on it."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fir.arrays import FloatArray
from fir.core import theory
from fir.core.contingency import compute_conditional_entropy, encode_cells, renumber_labels
from fir.core.criteria import compute_bic, compute_bic_penalty
from fir.core.mask_entropy import MaskScores
from fir.core.mask_search import search_masks

ALPHA = 0.05
# The ceiling test repeats the search for each draw. Above this many rows x masks it uses 19
# draws, the fewest that can reject at 5%.
_MAX_FULL_TEST_COST = 20_000_000

_ADVICE = {
    "deterministic": "The inputs fix the output's class. The smallest mask with no entropy left "
    "is the structure.",
    "resolved_dense": "There are rows enough for entropy to find the inputs that matter.",
    "resolved_sparse": "Entropy finds the inputs that matter, and likely extra ones. Prefer the "
    "BIC mask.",
    "collapse": "The largest mask has more cells than there are rows, so plug-in entropy is "
    "unreliable. Prefer the BIC mask, or use fewer classes, fewer inputs or a size cap.",
    "ceiling": "Noise hides any structure at this resolution, so no mask can be trusted as an "
    "explanation. Try fewer output classes or other inputs.",
}


@dataclass(frozen=True)
class Regime:
    """Table I's diagnosis. `cells`, `lambda_` and the empty shares describe the largest mask;
    `rho` and `entropy` the recommended one. `rho` is None where classes have no order."""

    name: str
    rho: float | None
    lambda_: float
    rows: int
    cells: int
    occupied: int
    entropy: float
    rows_needed: float | None
    ceiling_p: float
    recommended_classes: int | None

    @property
    def title(self) -> str:
        return self.name.replace("_", ", ").capitalize()

    @property
    def advice(self) -> str:
        return _ADVICE[self.name]

    @property
    def empty_expected(self) -> float:
        return theory.empty_share(self.lambda_)

    @property
    def empty_actual(self) -> float:
        return 1 - self.occupied / self.cells

    def to_dict(self) -> dict[str, Any]:
        """Every field and property, as JSON-serializable values."""
        fields = {name.rstrip("_"): value for name, value in vars(self).items()}
        derived = ("empty_expected", "empty_actual", "title", "advice")
        return fields | {name: getattr(self, name) for name in derived}

    def __str__(self) -> str:
        rho = "undefined" if self.rho is None else f"{self.rho:.2f}"
        format_spec = ",.2f" if self.lambda_ >= 0.1 else ".2g"
        verb = "beats" if self.ceiling_p <= ALPHA else "does not beat"
        lines = [
            f"Regime: {self.title} (rho {rho}, lambda {self.lambda_:{format_spec}})",
            f"The largest mask has {self.cells:,} cells; {self.empty_actual:.1%} are empty "
            f"({self.empty_expected:.1%} if rows fell into them at random).",
            f"The best mask {verb} chance, allowing for the search (p = {self.ceiling_p:.2g}).",
        ]
        if self.rows_needed:
            lines.append(
                f"Theorem 3 asks for {self.rows_needed:,.0f} rows; {self.rows:,} are here."
            )
        if self.recommended_classes:
            lines.append(
                f"The noise and the rows allow up to {self.recommended_classes} classes a column "
                "for a mask of the recommended size."
            )
        return "\n".join([*lines, self.advice])


def diagnose_regime(
    inputs: NDArray,
    output: NDArray,
    position: NDArray | None,
    scores: MaskScores,
    best_index: int,
    ceiling_p: float,
) -> Regime:
    """Diagnose the search `scores` for `output` (n,). `ceiling_p` tests the mask at `best_index`.

    `position` (m,) is the output on a scale from 0 to 1 on which its classes are equally wide. It
    and `inputs` (m, d) may be a sample of the rows.
    """
    row_count, largest = len(output), int(np.argmax(scores.cells))
    mask, entropy = scores.get_mask(best_index), max(float(scores.entropy[best_index]), 0.0)
    cell_count = float(scores.cells[largest])
    lambda_ = theory.sparsity(row_count, cell_count)
    rho = recommended = None
    if position is not None:
        cells, _ = encode_cells(inputs[:, mask])
        cell_means = np.bincount(cells, position) / np.bincount(cells)
        sigma = float(np.sqrt(np.mean((position - cell_means[cells]) ** 2)))
        rho = theory.resolution_ratio(sigma, renumber_labels(output)[1])
        recommended = theory.recommend_classes(sigma, row_count, len(mask))
    rows_needed = theory.rows_needed(cell_count, entropy)
    return Regime(
        name="ceiling" if ceiling_p > ALPHA else theory.table_one(rho or 0.0, lambda_, entropy),
        rho=rho,
        lambda_=lambda_,
        rows=row_count,
        cells=int(cell_count),
        occupied=int(scores.occupied[largest]),
        entropy=entropy,
        rows_needed=rows_needed if math.isfinite(rows_needed) else None,
        ceiling_p=ceiling_p,
        recommended_classes=recommended if ceiling_p <= ALPHA else None,
    )


def run_ceiling_test(inputs: NDArray, output: NDArray, scores: MaskScores, seed: int = 0) -> float:
    """The p-value of the best BIC against those of permuted outputs, each searched again."""
    n, class_count, rng = len(output), renumber_labels(output)[1], np.random.default_rng(seed)
    observed = compute_bic(scores, n, class_count).min()
    # A mask whose penalty alone exceeds the observed BIC cannot beat it, for any output.
    max_size = int(
        scores.size[compute_bic_penalty(scores.cells, n, class_count) <= observed + 1e-12].max()
    )
    draws = 99 if n * np.count_nonzero(scores.size <= max_size) <= _MAX_FULL_TEST_COST else 19
    # BIC is a code length, so one mask saves b bits on a permuted output with a probability of at
    # most about 2^-b. Beyond this bound no draw would be a hit.
    saved_bits = n * (compute_conditional_entropy(output, inputs[:, :0]) - observed)
    if saved_bits > 40 + math.log2(len(scores.size)) + 2 * class_count * math.log2(n):
        return 1 / (1 + draws)
    nulls = (search_masks(inputs, rng.permutation(output), max_size).scores for _ in range(draws))
    hits = sum(compute_bic(null, n, class_count).min() <= observed + 1e-12 for null in nulls)
    return float(1 + hits) / (1 + draws)


def compute_rank_positions(values: NDArray, classes: NDArray) -> FloatArray:
    """Map `values` (n,) to [0, 1]: each class gets an equal width, and is ranked within it."""
    codes, class_count = renumber_labels(classes)
    _, inverse, tie_counts = np.unique(values, return_inverse=True, return_counts=True)
    midrank = (np.cumsum(tie_counts) - tie_counts / 2)[inverse]
    sizes = np.bincount(codes)
    return (codes + (midrank - (np.cumsum(sizes) - sizes)[codes]) / sizes[codes]) / class_count
