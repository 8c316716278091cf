"""Finds the word of a text that is not what was said."""
