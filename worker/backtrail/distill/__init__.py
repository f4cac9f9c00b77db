"""From a turn's verbatim records to observations and a summary."""
