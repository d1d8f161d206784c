"""Things planted in real photos, and their controls."""
