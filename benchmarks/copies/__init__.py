"""How many planted copies are found, beside other tools. See docs/results.md."""
