"""The topological benchmark: loops on a lattice, as a source like any other."""
