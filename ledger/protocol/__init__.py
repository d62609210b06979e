"""The rules of review, with no I/O, clock or randomness."""
