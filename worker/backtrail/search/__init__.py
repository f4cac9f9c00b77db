"""Finding records: by words, by filters and by time."""
