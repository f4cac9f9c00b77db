"""The event, and the gate that decides whether it is kept. Standard library only."""
