"""From the agents' hook payloads to events."""
