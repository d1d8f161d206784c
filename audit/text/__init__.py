"""Views, models and masking for texts and sentence pairs."""
