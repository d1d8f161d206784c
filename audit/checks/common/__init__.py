"""Checks for any kind of data."""
