"""Edited copies of images and texts. They are sought before the folds are dealt."""
