"""Training and attribution of networks, for any modality and without Ray."""
