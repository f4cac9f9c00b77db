"""The worker as a process: one for a data folder, its port, its log and its end."""
