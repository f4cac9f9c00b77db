"""Stores events as verbatim records."""
