"""Stages on Ray, and the run folder. The only package that imports Ray."""
