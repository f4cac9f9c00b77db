"""The worker's fronts, and its life as a process."""
