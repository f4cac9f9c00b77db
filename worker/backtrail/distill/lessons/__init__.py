"""What stays true beyond its task: from rules that count, and from a model that reads."""
