"""Persistent memory for coding agents. Every module here is internal; see docs/reference.md."""
