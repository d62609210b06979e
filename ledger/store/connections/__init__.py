"""Reaching PostgreSQL: pools, drivers, time limits and retries."""
