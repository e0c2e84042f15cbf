"""The public simulator of EIA-861 filings. The dataset itself is in `fir.datasets.eia861`."""
