"""Statistics on any frame: lags, classes, the fitted model and its tables."""
