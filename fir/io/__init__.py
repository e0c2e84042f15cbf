"""Files in and out: the table reader, atomic writes and caches."""
