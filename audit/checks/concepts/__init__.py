"""Recurring things, other than the subject, that go with a class."""
