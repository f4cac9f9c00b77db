"""Errors, text, files and git, which every other package uses. It needs no library."""
