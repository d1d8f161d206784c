"""Masks, their intersection and its confirmation, for any modality."""
