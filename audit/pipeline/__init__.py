"""A whole audit, on any executor."""
