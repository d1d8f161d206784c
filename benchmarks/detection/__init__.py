"""Planted shortcuts with controls: how often the audit finds one, names it, and cries wolf."""
