"""What git says of a repository now."""
