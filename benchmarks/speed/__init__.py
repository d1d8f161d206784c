"""Each stage beside its best peer, on the same inputs and cores."""
