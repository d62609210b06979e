"""Loading files of reviews."""
