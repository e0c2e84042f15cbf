import numpy as np
import polars as pl
import pytest


@pytest.fixture
def make_panel():
    """Ragged entities in ten states, with a staggered yes/no `x` and heavy-tailed noise."""

    def make(seed=0, entities=60, periods=9, effect=-0.3, lag=0, missing=0.1):
        rng = np.random.default_rng(seed)
        id_, t = np.divmod(np.arange(entities * periods), periods)
        start = rng.integers(2, periods + 4, entities)[id_]
        z = rng.normal(size=len(t))
        y = rng.normal(size=entities)[id_] + rng.normal(size=periods)[t] + 0.2 * z
        y += effect * (t - lag >= start) + 0.2 * rng.standard_t(3, len(t))
        frame = pl.DataFrame(
            {"id": id_, "year": 2010 + t, "y": y, "x": (t >= start) * 1.0, "z": z}
        ).with_columns(
            start=2010 + start,
            state=id_ % 10,
            region=np.array(["north", "south"])[id_ % 2],
            size=rng.uniform(1, 5, entities)[id_],
        )
        return frame.filter(rng.random(len(t)) >= missing)

    return make
