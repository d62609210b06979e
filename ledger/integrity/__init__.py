"""Checking that the record is whole: chains, replay, checkpoints and exports."""
