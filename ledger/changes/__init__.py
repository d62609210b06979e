"""Reviewing a change in git: reading it, briefing its reviewers, and finding the run that it belongs to."""
