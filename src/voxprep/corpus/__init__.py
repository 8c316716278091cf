"""Clips, and one reader per form of input."""
