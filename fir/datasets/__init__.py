"""One package for each publisher's data."""
