"""One piece of work across sessions."""
