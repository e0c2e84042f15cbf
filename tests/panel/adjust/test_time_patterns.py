import numpy as np
import pytest

from fir.panel.adjust.time_patterns import find_pattern, fit_autoregression


def test_planted_seasons_cycles_breaks_and_memory_are_recovered():
    rng, t = np.random.default_rng(0), np.arange(600)
    noise = rng.normal(size=600)
    assert find_pattern(noise, t).descriptions == []
    assert find_pattern(noise + 2.0 * (t % 7 == 3), t).seasons == (7,)
    assert find_pattern(noise + np.sin(t / 5), t).cycles == pytest.approx([10 * np.pi], rel=0.01)
    assert find_pattern(noise + 5.0 * (t >= 222), t).breaks == (222,)
    series = np.convolve(rng.normal(size=9000), 0.8 ** np.arange(60), "valid")
    coefficients, memory = fit_autoregression(series)
    assert coefficients == pytest.approx([0.8], abs=0.02)
    assert memory == pytest.approx((1 + 0.8) / (1 - 0.8), rel=0.1)
