"""From a turn's verbatim records to its observations and summary."""
