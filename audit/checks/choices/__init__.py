"""Checks of the length and the place of the right option."""
