import numpy as np
import polars as pl
import pytest
from scipy.signal import lfilter


@pytest.fixture(scope="session")
def make_panel():
    """A panel in which y depends on x at lag 2 by `effect`. `memory` is the AR(1) coefficient."""

    def simulate_panel(entities=60, years=15, effect=1.0, memory=0.0, seed=0):
        noise = np.random.default_rng(seed).normal(size=(3, entities, years + 20))
        x, z, y = lfilter([1], [1, -memory], noise)
        y = 0.4 * y + effect * np.roll(x, 2, axis=1)
        keys = {
            "unit": np.repeat(np.arange(entities), years),
            "year": np.tile(2000 + np.arange(years), entities),
        }
        return pl.DataFrame(
            keys | {k: v[:, 20:].ravel() for k, v in {"y": y, "x": x, "z": z}.items()}
        )

    return simulate_panel


@pytest.fixture(scope="session")
def model(make_panel):
    import fir

    return fir.fit(make_panel(), "y", entity="unit", time="year")
