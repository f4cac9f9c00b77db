"""The database as a file: opening, keys, backups and restoring."""
