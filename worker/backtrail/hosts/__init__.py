"""Each client has a folder here. A hook loads only its `host.py`, which needs no library."""
