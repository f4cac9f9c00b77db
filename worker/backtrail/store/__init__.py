"""All SQL. SQLite is the only truth, and the work queue."""
