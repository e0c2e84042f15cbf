"""Permutation tests of a design's inputs, with a scheme chosen for the structure of the data."""

from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from fir import charts
from fir.arrays import IntArray
from fir.core.contingency import renumber_labels
from fir.core.permutation import PermutationTest, run_permutation_test
from fir.errors import FirError
from fir.formats import format_list
from fir.io.frames import to_names, validate_names
from fir.panel.adjust.permutation_schemes import MIN_BLOCKS, PermutationScheme, Swap
from fir.panel.design import Design, Names
from fir.panel.lags import combine_codes
from fir.panel.text_format import format_cell

if TYPE_CHECKING:
    import altair as alt

    from fir.panel.adjust.adjusted import AdjustedDesign

_NO_PARTNER_REASON = "too few rows have a partner to swap with"


@dataclass(frozen=True, repr=False, eq=False)
class InputTest(PermutationTest):
    """A permutation test, with the tested candidates and the permutation scheme."""

    tested: tuple[str, ...]
    given: tuple[str, ...]
    swap: Swap
    within: tuple[str, ...]
    joint: bool
    adjustments: tuple[str, ...] = ()  # sentences on what was removed or controlled for
    reason: str | None = None  # why `p_value` is None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-serializable values, with `draws` replacing `null`."""
        fields = {k: list(v) if isinstance(v, tuple) else v for k, v in vars(self).items()}
        return {"draws": len(fields.pop("null"))} | fields

    def plot(self) -> "alt.LayerChart":
        """Return a histogram of the null distribution, with the observed drop marked."""
        return charts.null_histogram(charts.histogram(self.null), self.statistic)

    def __repr__(self) -> str:
        given = f" given {format_cell(self.given)}" if self.given else ""
        within = f" within {', '.join(self.within)}" if self.within else ""
        result = (
            f"There is no p: {self.reason}."
            if self.p_value is None
            else f"{len(self.null):,} swaps of {self.swap}{within}; {self.movable:.0%} of rows can "
            f"move; p = {self.p_value:.4f} ± {self.p_error:.4f}"
        )
        drop = f"{format_cell(self.tested)}{given}: entropy falls by {self.statistic:.4f} bits."
        return "\n".join([drop, result, *self.adjustments])


def shuffle_test(
    design: Design,
    tested: Names,
    given: Names = (),
    *,
    joint: bool = False,
    swap: Swap | None = None,
    within: Names = (),
    cluster: Names = (),
    draws: int = 9999,
    seed: int = 0,
) -> InputTest:
    """Test whether the `tested` candidates of `design` lower the entropy beyond the `given` ones.

    Args:
        joint: Use the drop of all tested candidates together, not the largest single drop.
        swap: What is permuted, in the unadjusted data: `rows`, `histories` between entities, or
            `blocks` of time within an entity. By default the scheme is chosen for the data, and
            sources of spurious association are removed first.
        within: Columns of the frame that define strata for the permutations.
        cluster: Columns whose groups are permuted as units, for a group-level input. Groups
            exchange histories, or single periods under `swap="rows"`.
        draws, seed: The number of permutations, and their seed.

    Returns:
        The entropy drop in bits (`statistic`), its `null` distribution and the `p_value`.
    """
    columns, given_columns = design.get_columns(tested), design.get_columns(given)
    within, cluster = to_names(within), to_names(cluster)
    if not columns or set(columns) & set(given_columns):
        raise FirError("Name at least one candidate to test, and none that is also given.")
    options: dict[str, Any] = {"joint": joint, "draws": draws, "seed": seed}
    if swap is None and not cluster:
        from fir.panel.adjust.adjusted import AdjustedDesign  # imports SciPy

        return run_adjusted_test(AdjustedDesign(design), columns, given_columns, within, **options)
    data = design.output, design.inputs[:, columns], design.inputs[:, given_columns]
    strata = design.encode_groups(within) if within else np.zeros(design.row_count, np.int64)
    swap, reason = "histories" if swap is None else swap, _NO_PARTNER_REASON
    if cluster:
        units, times = _get_cluster_units(design, cluster, swap)
        swap = "groups"
        result = PermutationScheme(swap, units, times).run_test(*data, strata, **options)
        if combine_codes(units, times, strata).max() > combine_codes(units, times).max():
            reason = f"{format_list(within)} differs within {format_list(cluster)}"
            result = replace(result, p_value=None, p_error=None)
    else:
        result = run_permutation_test(*data, **options | make_swap_options(design, swap, strata))
    return InputTest(
        **vars(result),
        tested=design.get_names(columns),
        given=design.get_names(given_columns),
        swap=swap,
        within=within,
        joint=joint,
        reason=reason if result.p_value is None else None,
    )


def run_adjusted_test(
    adjusted: AdjustedDesign,
    columns: list[int],
    given_columns: list[int],
    within: tuple[str, ...] = (),
    **options: Any,
) -> InputTest:
    """Test the candidates `columns` on adjusted data. `options` go to `run_permutation_test`."""
    design = adjusted.design
    names = list(dict.fromkeys(design.layout.candidates[column].variable for column in columns))
    comparison = adjusted.get_strictest_comparison(names)
    tested = adjusted.get_classes(columns, comparison)
    given = adjusted.get_classes(given_columns, comparison)
    if comparison.controls:
        given = np.column_stack([given, *comparison.controls.values()])
    keys = [design.encode_groups(within)] if within else []
    if comparison.within:
        keys.append(comparison.within.codes[design.complete_rows])
    if comparison.scheme.units is None:  # permuting within the cells of `given` conditions on it
        keys += list(given.T)
    strata = combine_codes(*keys) if keys else None
    result = comparison.scheme.run_test(comparison.output.classes, tested, given, strata, **options)
    if comparison.reason:
        result = replace(result, p_value=None, p_error=None)
    return InputTest(
        **vars(result),
        tested=design.get_names(columns),
        given=design.get_names(given_columns),
        swap=comparison.scheme.swap,
        within=within,
        joint=options.get("joint", False),
        adjustments=tuple(describe_adjustments(adjusted, names)),
        reason=comparison.reason or (_NO_PARTNER_REASON if result.p_value is None else None),
    )


def describe_adjustments(adjusted: AdjustedDesign, variables: list[str]) -> list[str]:
    """Sentences on what the tests of `variables` removed or controlled for, one per adjustment."""
    design = adjusted.design
    subjects = defaultdict[tuple[str, str], list[str]](list)  # by the text before and after them
    for name in variables:
        if name in design.layout.output_names and len(variables) > 1:
            continue  # the output's adjustments cover its lags
        comparison = adjusted.get_comparison(name)
        shared, output = comparison.shared_by, design.output_name
        if shared and comparison.scheme.swap == "blocks":
            output = f"the mean of {output}"
        for subject, variable in ((output, comparison.output), (name, comparison.tested)):
            if variable.removed:
                subjects["Removed from", f": {format_list(variable.removed)}."].append(subject)
        if shared and shared.group_count == 1:
            subjects["The same for all entities, and so tested as one series:", "."].append(name)
        elif shared:
            groups = f"{shared.group_count:,} groups ({shared.name})"
            subjects[f"The same within each of {groups}, which move as wholes:", "."].append(name)
        strata = [comparison.within.name] if comparison.within else []
        for control in [*comparison.controls, *strata]:
            subjects[f"Held fixed: {control}, in the test of", "."].append(name)
    return [
        f"{prefix} {format_list(to_names(names))}{suffix}"
        for (prefix, suffix), names in subjects.items()
    ]


def _get_cluster_units(design: Design, cluster: Names, swap: Swap) -> tuple[IntArray, IntArray]:
    """The units and times of the scheme that permutes the groups of `cluster`."""
    validate_names([swap], ["histories", "groups", "rows"], "swap of clusters named")
    groups, periods = design.encode_groups(cluster), design.row_periods
    if design.layout.time is None:
        return groups, periods * 0
    return (combine_codes(groups, periods), periods * 0) if swap == "rows" else (groups, periods)


def make_swap_options(design: Design, swap: Swap, strata: IntArray) -> dict[str, Any]:
    """The keyword arguments that make `run_permutation_test` permute what `swap` names."""
    validate_names([swap], get_args(Swap), "swap")
    if swap == "rows":
        return {"strata": strata}
    if swap == "groups":
        raise FirError("Swapping groups needs `cluster`, the columns that name them.")
    if swap == "histories":
        if not design.layout.entity:
            raise FirError("Swapping histories needs an entity. For one series, swap blocks.")
        return {"strata": strata, "entities": design.row_entities, "times": design.row_periods}
    # Blocks are permuted as short histories, with each entity as a stratum.
    entities, _ = renumber_labels(design.row_entities)
    offsets = np.arange(design.row_count) - np.searchsorted(entities, entities)
    blocks, times = np.divmod(offsets, np.maximum(np.bincount(entities) // MIN_BLOCKS, 1)[entities])
    units = combine_codes(entities, blocks)
    return {"strata": combine_codes(strata, entities), "entities": units, "times": times}
