"""Ways to take a shortcut out of a dataset, and to write the result in its own format."""
