"""Residualization and permutation schemes that keep a test at its nominal level."""
