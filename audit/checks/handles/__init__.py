"""A handle takes a cue out of a sample, leaves it alone, or brings it in from another sample."""
