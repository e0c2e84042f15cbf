import inspect
import subprocess
import sys

import pytest

import fir
from fir.panel.counterfactual import Counterfactual
from fir.panel.input_tests import InputTest


def test_score_masks_error_for_floats_refers_to_fit():
    with pytest.raises(fir.FirError, match=r"not an integer class.*fir\.fit"):
        fir.score_masks([[0.5], [0.7]], [0, 1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "unloaded"),
    [
        ("import fir", {"numpy", "polars"}),
        ("import fir; fir.compare", {"numba", "scipy", "altair"}),
        ("import fir; fir.fit; fir.effect; fir.rollouts", {"duckdb", "altair"}),
        ("import fir; [getattr(fir, name) for name in fir.__all__]", {"prefect"}),
    ],
)
def test_unneeded_modules_are_not_imported(code, unloaded):
    modules = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not unloaded & set(modules.split())


def test_public_signatures_evaluate_without_type_checking_imports():
    exports = [getattr(fir, name) for name in fir.__all__] + [Counterfactual, InputTest]
    for export in exports:
        members = {"export": export} | dict(inspect.getmembers(export))
        for name, member in members.items():
            is_public = name == "__init__" or not name.startswith("_")
            if is_public and inspect.isfunction(member):
                inspect.signature(member)  # raises NameError for an unquoted TYPE_CHECKING name
