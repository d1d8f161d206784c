"""Whether a model of the user's relies on what an audit found."""
