import numpy as np
import polars as pl
import pytest


@pytest.fixture
def months():
    """The first days of 203 consecutive months."""
    offsets = np.arange(203).astype("timedelta64[M]")
    return (np.datetime64("2000-01") + offsets).astype("datetime64[D]")


@pytest.fixture(scope="module")
def shops():
    """Sales are a shop's level minus ten times last year's price."""
    rng = np.random.default_rng(0)
    price, noise = rng.normal(size=(2, 40, 20))
    sales = rng.normal(100, 20, (40, 1)) - 10 * np.roll(price, 1, axis=1) + noise
    keys = {"shop": np.repeat(np.arange(40), 20), "year": np.tile(np.arange(2005, 2025), 40)}
    frame = pl.DataFrame({**keys, "sales": sales.ravel(), "price": price.ravel()})
    return frame.filter(pl.col("year") > 2005)
