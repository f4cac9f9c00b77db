"""From events to verbatim records."""
