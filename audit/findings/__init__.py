"""Scores, intervals, statuses and the verdict."""
