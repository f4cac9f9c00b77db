"""The worker's JSON routes, and who may call them."""
