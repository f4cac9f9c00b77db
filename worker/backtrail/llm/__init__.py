"""Asking a model: one gateway, and the providers behind it."""
