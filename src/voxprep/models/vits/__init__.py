"""Aligning text and speech with a VITS checkpoint."""
