"""Fuzzy Inductive Reasoning for any panel. Start with `fit`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fir import charts as charts
    from fir.api import analyze as analyze
    from fir.api import load_study as load_study
    from fir.core import theory as theory
    from fir.core.classes import Categorical as Categorical
    from fir.core.classes import Edges as Edges
    from fir.core.classes import EqualWidth as EqualWidth
    from fir.core.classes import KMeans as KMeans
    from fir.core.classes import Quantiles as Quantiles
    from fir.core.classes import Tails as Tails
    from fir.core.mask_entropy import score_masks as score_masks
    from fir.errors import FirError as FirError
    from fir.panel.counterfactual import compare as compare
    from fir.panel.design import Design as Design
    from fir.panel.design import prepare as prepare
    from fir.panel.effects.effect import Effect as Effect
    from fir.panel.effects.estimate import effect as effect
    from fir.panel.input_tests import shuffle_test as shuffle_test
    from fir.panel.major_factors import bin_ranges as bin_ranges
    from fir.panel.major_factors import factor_stability as factor_stability
    from fir.panel.major_factors import major_factors as major_factors
    from fir.panel.model import Model as Model
    from fir.panel.model_fitting import fit as fit
    from fir.panel.rollout_effects import rollouts as rollouts

# Each name is imported on first use, which keeps `import fir` fast.
_MODULES = {"theory": "fir.core.theory", "charts": "fir.charts"}
_EXPORTS = {
    "fir.core.classes": ("Categorical", "Edges", "EqualWidth", "KMeans", "Quantiles", "Tails"),
    "fir.core.mask_entropy": ("score_masks",),
    "fir.errors": ("FirError",),
    "fir.panel.counterfactual": ("compare",),
    "fir.panel.design": ("Design", "prepare"),
    "fir.panel.effects.estimate": ("effect",),
    "fir.panel.effects.effect": ("Effect",),
    "fir.panel.major_factors": ("bin_ranges", "factor_stability", "major_factors"),
    "fir.panel.model_fitting": ("fit",),
    "fir.panel.model": ("Model",),
    "fir.panel.input_tests": ("shuffle_test",),
    "fir.panel.rollout_effects": ("rollouts",),
    "fir.api": ("analyze", "load_study"),
}
_MODULE_BY_NAME = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = [*_MODULE_BY_NAME, *_MODULES]


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(_MODULES[name])
    if name in _MODULE_BY_NAME:
        return getattr(import_module(_MODULE_BY_NAME[name]), name)
    raise AttributeError(f"module 'fir' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
