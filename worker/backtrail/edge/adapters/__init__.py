"""One small adapter per agent, from its hook payloads to events."""
