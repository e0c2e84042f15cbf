"""The sections of a scorecard. Each is a function from a Selection to a Section."""
