"""From a plugin folder to a running worker."""
