"""Telling what happened, or would have, in words and as HTML."""
