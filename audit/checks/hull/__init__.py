"""What different models all rely on, and its confirmation, for any modality."""
