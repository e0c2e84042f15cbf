import re
from pathlib import Path

import pytest

from fir.stored_runs import load_run
from fir.utility.rates import read_rates
from fir.utility.utility_filings import OUTCOMES

PAGE = (Path(__file__).parents[2] / "docs" / "utility.md").read_text(encoding="utf-8")


def get_code_block(language):
    return re.search(f"(?s)```{language}\n(.*?)```", PAGE)[1]


def test_example_prints_the_documented_output(capsys):
    exec(get_code_block("python"), {})
    assert capsys.readouterr().out == get_code_block("text")


def test_the_example_rates_load(tmp_path):
    (tmp_path / "rates.csv").write_text(get_code_block("csv"))
    assert read_rates(tmp_path / "rates.csv").height == 6


def test_documented_backtest_matches_a_real_run(studied_real):
    documented = re.findall(
        r"(?m)^\| [SC]AI[DF]I [a-z ]+\| (\d,\d+) \| ([\d.]+) .* (\d+)% \|$", PAGE
    )
    backtest = load_run(studied_real).table("backtest").filter(method="fir")
    for outcome, (cases, mae, coverage) in zip(OUTCOMES, documented, strict=True):
        row = backtest.filter(outcome=outcome).row(0, named=True)
        assert (cases, coverage) == (f"{row['cases']:,}", f"{100 * row['coverage']:.0f}")
        assert float(mae) == pytest.approx(row["mae"], rel=0.002)
