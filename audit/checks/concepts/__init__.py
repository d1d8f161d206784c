"""The hull of photos, in layers. Each layer is a concept: a thing that goes with a class."""
