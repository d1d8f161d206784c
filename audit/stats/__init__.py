"""Scores, intervals, and the rule that gives a status."""
