"""This code runs beside the agent, on Python 3.9 or later and with no library."""
