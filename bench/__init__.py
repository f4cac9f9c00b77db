"""Measurements of the product as users run it. docs/benchmarks.md has the figures."""
