"""Handing events to subscribers, and waiting for what others write."""
