"""What the checks of photos share: the encoded sample, and names in words."""
