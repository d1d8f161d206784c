"""Training and attribution of networks, for any modality and without Ray."""

# Integrated Gradients takes more steps for a row whose relative error is above this.
COMPLETENESS = 0.01
