"""Real sessions, played through the hooks' own code. docs/benchmarks.md has the method."""
