"""Forecasts of a series or a panel by fuzzy inference. `forecaster.py` describes the method."""
