"""The experiments of the two papers behind the method, run again."""
