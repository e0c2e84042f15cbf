"""Utility search, scorecards and exhibits."""
