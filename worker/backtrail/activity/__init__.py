"""What tool calls mean: which commands failed, with what error, and what cured it."""
