"""Models whose habits are known, for `stress`, and repairs that are judged from outside."""
