"""Views, models and masking for images."""
