"""Benchmarks. Run `python -m benchmarks --help` from a checkout; docs/performance.md has the figures."""
