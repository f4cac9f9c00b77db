"""History as a tree: turns roll up into days, days into weeks, and weeks into months."""
