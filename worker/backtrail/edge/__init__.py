"""What runs beside the agent. Standard library only, Python 3.9 and later."""
