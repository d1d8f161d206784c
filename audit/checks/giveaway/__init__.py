"""A few strings or habits of formatting that stand in for the label."""
