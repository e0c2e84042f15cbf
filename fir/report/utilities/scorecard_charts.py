"""The chart specifications of a scorecard, and the rows that they plot."""

from collections.abc import Sequence

import polars as pl

from fir.charts.theme import GREEN
from fir.report.trends import Spec, build_trend_spec
from fir.report.utilities.blocks import ChartPanel, Panels
from fir.report.utilities.common import pivot_columns
from fir.report.utilities.selection import Selection

LEGEND = {
    "own": "This utility",
    "mid": "Median of its peers",
    "band": "Their middle half",
    "noted": "A year with a note",
    "adopted": "Its roll-out",
}
_D3_FORMATS = {"1f": ",.1f", "2f": ",.2f", "percent": ".0%", "dollars": "$,.0f"}
_ROLLOUT_LAYER = {
    "mark": {"type": "rule", "color": GREEN, "strokeDash": [4, 3], "aria": False},
    "transform": [{"filter": "datum.adopted"}],
}


def build_chart_specs(block_number: int, figure: Panels) -> dict[str, Spec]:
    """One Vega-Lite specification per panel, keyed by the name in its `data-trend` attribute."""
    names = figure.legend["own"], figure.legend["mid"]
    specs = {
        p.field: build_trend_spec(p.field, names, _D3_FORMATS[p.format], p.unit)
        for p in figure.panels
    }
    return {
        f"scorecard-{block_number}-{field}": spec | {"layer": [_ROLLOUT_LAYER, *spec["layer"]]}
        for field, spec in specs.items()
    }


def build_year_grid(selection: Selection) -> pl.DataFrame:
    """One row per selected utility and warehouse year, with the markers `note` and `adopted`."""
    years = pl.Series("year", selection.records.years, selection.filings["year"].dtype).to_frame()
    flagged = selection.filings.filter(pl.col("flags").list.len() > 0)["key", "year"]
    noted = pl.concat([flagged, selection.mergers["key", "year"]]).unique().with_columns(note=1)
    adopted = selection.read_result("adoptions", "status not in ('from_start', 'not_adopted')")
    return (
        selection.current.select("key")
        .join(years, how="cross")
        .join(noted, on=["key", "year"], how="left")
        .join(adopted.select("key", year="adopted", adopted=1), on=["key", "year"], how="left")
    )


def build_expected_chart(
    title: str, rows: pl.DataFrame, panels: dict[str, ChartPanel], level: str, source: str
) -> Panels:
    """Chart the actual and expected values in `rows`. `panels` is keyed by outcome."""
    suffixes = {"": "actual", "_mid": "expected", "_low": "low", "_high": "high"}
    columns = {
        panel.field + suffix: (outcome, column)
        for outcome, panel in panels.items()
        for suffix, column in suffixes.items()
    }
    legend = {"own": "Filed", "mid": "Expected", "band": f"{level} interval"}
    frame = pivot_columns(rows, "outcome", ["key", "year"], columns)
    return Panels(title, frame, list(panels.values()), legend, [source])


def pivot_quartiles(
    rows: pl.DataFrame, on: str, names: Sequence[str], by: Sequence[str]
) -> pl.DataFrame:
    """Pivot rows of peer_quartiles to the `_mid`, `_low` and `_high` columns of each of `names`."""
    return rows.group_by(by).agg(
        pl.col(quartile).filter(pl.col(on) == name).first().alias(f"{name}_{suffix}")
        for name in names
        for suffix, quartile in {"mid": "median", "low": "q1", "high": "q3"}.items()
    )


def join_peer_quartiles(selection: Selection, names: Sequence[str]) -> pl.DataFrame:
    """The filings' columns `names` by year, with the quartiles of the closest peer group."""
    quartiles = selection.read_mart("peer_quartiles").filter(pl.col("measure").is_in(names))
    peer_bands = pivot_quartiles(quartiles, "measure", names, ["peer_group", "year"])
    closest = (
        selection.read_mart("peer_groups", current_year=True)
        .join(peer_bands, on=["peer_group", "year"], how="semi")
        .sort("closeness")
        .unique("key", keep="first")
    )
    return (
        build_year_grid(selection)
        .join(selection.filings["key", "year", *names], on=["key", "year"], how="left")
        .join(closest["key", "peer_group"], on="key", how="left")
        .join(peer_bands, on=["peer_group", "year"], how="left")
        .drop("peer_group")
    )
