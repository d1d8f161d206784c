"""Checks of the right option's length, its place, and how it compares with the others."""
