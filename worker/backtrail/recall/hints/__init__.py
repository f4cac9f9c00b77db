"""The few moments at which memory speaks unasked. `hinter` picks one, and keeps it short."""
