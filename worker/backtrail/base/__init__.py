"""What everything stands on: errors, text, folders. Standard library only."""
