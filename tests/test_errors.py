import pickle

import pytest

from fir.errors import (
    Command,
    FirError,
    Location,
    Option,
    format_command_line,
    render_message,
)


class RowCountError(FirError):
    def __init__(self, row_count):
        super().__init__(
            t"{row_count:,} rows.", t"Set {Option('seed', 1)}.", location=Location("a")
        )
        self.row_count = row_count


def test_subclass_survives_pickling():
    error = pickle.loads(pickle.dumps(RowCountError(1000)))
    assert (type(error), error.row_count, error.location) == (RowCountError, 1000, Location("a"))
    assert repr(error) == "RowCountError('1,000 rows. Set `seed=1`.')"
    assert error.render(format_command_line) == "1,000 rows. Set --seed 1."


def test_unavailable_reference_omits_a_hint_but_not_the_message():
    error = FirError(t"{Option('lags')} is empty.", t"Set {Option('time')}.", "Check the file.")
    assert error.render(lambda reference: None) == "`lags` is empty. Check the file."


def test_nested_template_keeps_its_references():
    inner = t"{'x'!r} needs {Option('log_mse')}."
    assert render_message(t"a.csv: {inner}", format_command_line) == "a.csv: 'x' needs --log-mse."


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        (Option("override_gate", ["a", "b"]), "--override-gate a --override-gate b"),
        (Command("case", "DTE Electric", demo=True), "fir case 'DTE Electric' --demo"),
    ],
)
def test_command_line_is_quoted_for_a_shell(reference, expected):
    assert format_command_line(reference) == expected
