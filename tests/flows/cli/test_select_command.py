import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from fir import FirError
from flows.cli import app

PANEL_FLAGS = ["--output", "sales", "--entity", "shop", "--time", "quarter"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    price = rng.normal(size=(20, 24))
    return pl.DataFrame(
        {
            "shop": np.repeat(np.arange(20), 24),
            "quarter": [f"{2015 + i // 4}Q{i % 4 + 1}" for i in range(24)] * 20,
            "sales": rng.normal(-np.roll(price, 2, axis=1), 0.4).ravel().round(6),
            "price": price.ravel().round(6),
        }
    )


@pytest.fixture
def csv_file(frame, tmp_path):
    frame.write_csv(tmp_path / "t.csv")
    return tmp_path / "t.csv"


def run_select(*arguments):
    return CliRunner().invoke(app, ["select", *map(str, arguments)], catch_exceptions=False).stdout


def test_csv_excel_and_parquet_give_the_same_json(frame, csv_file, tmp_path):
    frame.write_excel(tmp_path / "t.xlsx")
    frame.write_parquet(tmp_path / "t.parquet")
    first, *others = (
        json.loads(run_select(csv_file.with_suffix(s), *PANEL_FLAGS, "--json"))
        for s in (".csv", ".xlsx", ".parquet")
    )
    assert others == [first, first]
    assert (first["rows"], first["regime"]["cells"]) == (20 * 21, 3**6)
    assert first["masks"]["bic"] == ["price@2"]


@pytest.mark.slow
def test_output_has_regime_masks_tests_and_dropped_rows_without_importing_prefect(csv_file):
    code = "import sys; from flows.cli import app; app(standalone_mode=False); print(*sys.modules)"
    output = subprocess.check_output(
        [sys.executable, "-c", code, "select", csv_file, *PANEL_FLAGS], text=True
    )
    for part in ("Regime: Collapse", "price@2", "Permutation tests", "into a gap"):
        assert part in output
    assert "prefect" not in output.split()


def test_one_series_lags_by_row(frame, csv_file):
    frame.select("sales", "price").write_csv(csv_file)
    result = json.loads(
        run_select(csv_file, "--output", "sales", "--inputs", "price", "--lags", "0,2-3", "--json")
    )
    assert (result["rows"], result["masks"]["bic"]) == (477, ["price@2"])
    assert result["tests"][0]["swap"] == "blocks"


def test_user_text_is_escaped_in_the_terminal_and_the_report(frame, csv_file, tmp_path):
    name = "</script><b>[red]\x1b[2J"
    frame.rename({"price": name}).write_csv(csv_file)
    output = run_select(csv_file, *PANEL_FLAGS, "--report", tmp_path / "out" / "r.html")
    page = (tmp_path / "out" / "r.html").read_text(encoding="utf-8")
    assert "<b>[red]" in output
    assert "\x1b" not in output
    assert "best explained by &lt;/script&gt;&lt;b&gt;[red]" in page
    assert "<b>[red]" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "sales", "--time", "quarter"], r"t\.csv: Duplicate rows: quarter = 2015Q1"),
        (["--output", "sale"], "no column 'sale'"),
        ([*PANEL_FLAGS, "--lags", "3-1"], "like 1-3"),
        ([*PANEL_FLAGS, "--report", "t.csv"], r"\.html"),
    ],
)
def test_invalid_arguments_raise_a_specific_error(csv_file, arguments, message):
    with pytest.raises(FirError, match=message):
        run_select(csv_file, *arguments)


def test_quoted_name_may_contain_a_comma(frame, csv_file):
    frame.rename({"price": "price, net"}).write_csv(csv_file)
    output = run_select(csv_file, *PANEL_FLAGS, "--inputs", 'sales, "price, net"', "--json")
    assert json.loads(output)["masks"]["bic"] == ["price, net@2"]


def test_report_keeps_long_names_and_omits_an_absent_mse_mask(frame, csv_file, tmp_path):
    name = "average_retail_price_to_residential_customers_in_cents_per_kilowatt_hour"
    frame.with_columns(pl.col("sales") > 0).rename({"price": name}).write_csv(csv_file)
    output = run_select(csv_file, *PANEL_FLAGS, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert f'class="left">{name}@2</th>' in page  # the rule table
    assert f">{name}@2<" in page.split("The best masks")[1].split("Does it predict")[0]
    assert "MSE mask" not in page + output


def test_the_report_keeps_the_digits_of_small_numbers(frame, csv_file, tmp_path):
    frame.with_columns(pl.col("sales") / 1e4).write_csv(csv_file)
    run_select(csv_file, *PANEL_FLAGS, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert "e-05<" in page  # the edges
    assert "e-09<" in page  # the squared errors


def test_mask_selected_only_by_persistence_is_not_recommended(frame, csv_file, tmp_path):
    levels = np.repeat(np.random.default_rng(0).normal(size=(2, 20)), 24, axis=1)
    noise = np.random.default_rng(1).normal(0, 0.1, levels.shape)
    frame.with_columns(sales=(levels + noise)[0], price=(levels + noise)[1]).write_csv(csv_file)
    output = run_select(
        csv_file, *PANEL_FLAGS, "--inputs", "price", "--report", tmp_path / "r.html"
    )
    assert "Regime: Ceiling" in output
    assert "none is recommended" in output
    assert "No input is confirmed to explain sales" in (tmp_path / "r.html").read_text(
        encoding="utf-8"
    )
