"""Present a stored run of the study as tables, charts and text."""
