"""Find, download, parse and simulate the workbooks of Form EIA-861."""
