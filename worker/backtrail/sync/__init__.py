"""Sharing memory through a PostgreSQL database, the hub. docs/sync.md gives the rules."""
