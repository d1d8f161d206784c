"""Checks of texts and sentence pairs."""
