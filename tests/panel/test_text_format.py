import polars as pl

from fir.panel.text_format import format_frame


def test_columns_align_by_display_width_and_markup_is_literal():
    frame = pl.DataFrame(
        {"[b]_x": ["東京都庁舎", "[red]"], "n": [1234567, None], "ok": [True, False]}
    )
    assert format_frame(frame).splitlines() == [
        "  [b] x               n  ok",
        "  東京都庁舎  1,234,567  yes",
        "  [red]               -  no",
    ]


def test_long_values_are_not_wrapped():
    assert format_frame(pl.DataFrame({"x": ["a " * 200 + "b"]})) == f"  x\n  {'a ' * 200}b"
