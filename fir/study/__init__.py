"""Compute a study's typed result from its settings. `fir.report` formats it as text."""
