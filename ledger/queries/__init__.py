"""Asking the projections: lists, searches and figures."""
