"""One folder for each client. What a hook loads of them is standard library only."""
