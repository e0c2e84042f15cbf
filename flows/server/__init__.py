"""The Prefect server of a home: its process, its clients, and `fir serve`."""
