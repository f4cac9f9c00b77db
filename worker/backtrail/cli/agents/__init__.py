"""Putting Backtrail into each agent's configuration, and taking it out."""
