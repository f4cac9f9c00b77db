"""What must never be stored, and how it is kept out."""
