"""The one facade that hooks, routes, commands, tests and benchmarks call."""
