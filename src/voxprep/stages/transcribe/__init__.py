"""Hears recordings once, in full windows, and gives their words with their times."""
