"""One module for each command. Only these start Ray."""
